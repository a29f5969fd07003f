"""Name the hardware that a model will run on, without importing torch."""

import functools
import os
import platform
import re
import subprocess
from importlib import metadata
from pathlib import Path


@functools.cache
def describe(device: str) -> str:
    """Such as "AMD EPYC 7763, 2 threads". Times measured under different names are not comparable."""
    if device == "auto":
        device = _likely_device()
    if device.startswith("cuda"):
        return _gpu_name(device) or "CUDA device"
    if device == "mps":
        return f"{processor()} GPU"
    count = threads()
    return f"{processor()}, {count} thread{'s' * (count != 1)}"


def processor() -> str:
    if (file := Path("/proc/cpuinfo")).is_file():
        name = re.search(r"^model name\s*: (.+)$", file.read_text(), re.MULTILINE)
        return name[1].strip() if name else platform.machine()
    return _output("sysctl", "-n", "machdep.cpu.brand_string") or platform.processor() or platform.machine()


def threads() -> int:
    """How many the process may use."""
    available = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return min(int(asked), available) if asked.isdigit() and int(asked) else available


def _likely_device() -> str:
    if platform.system() == "Darwin":
        return "mps" if platform.machine() == "arm64" else "cpu"
    return "cuda" if _gpu_name("cuda") and not metadata.version("torch").endswith("+cpu") else "cpu"


def _gpu_name(device: str) -> str:
    card = device.partition(":")[2] or "0"
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        card = dict(enumerate(visible.split(","))).get(int(card), "")
    return card and _output("nvidia-smi", f"--id={card}", "--query-gpu=name", "--format=csv,noheader")


def _output(*command: str) -> str:
    try:
        return subprocess.run(command, capture_output=True, text=True, timeout=10, check=True).stdout.strip()
    except (OSError, subprocess.SubprocessError):
        return ""
