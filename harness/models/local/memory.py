"""How much memory a model has used, and how much is left."""

import contextlib
import ctypes
import sys
from pathlib import Path

import torch

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from malloc.h
_released: set[torch.device] = set()


def peak_bytes(device: torch.device) -> int | None:
    """On an accelerator, the most that tensors have held. On a CPU, the process's peak resident size."""
    if device.type == "cuda":
        return torch.cuda.max_memory_allocated(device)
    if device.type == "mps":
        return torch.mps.driver_allocated_memory()
    if sys.platform == "win32":
        return None
    if (resident := _kilobytes(Path("/proc/self/status"), "VmHWM:")) is not None:
        return resident * 1024
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def reuse_freed_blocks(device: torch.device) -> None:
    """Left alone, glibc returns each layer's activations to the system, and faults them in for the next."""
    if device.type == "cpu" and sys.platform == "linux":
        _call_glibc("malloc_trim", 0)  # what loading left behind
        _call_glibc("mallopt", _M_MMAP_THRESHOLD, 32 * 2**20)
        _call_glibc("mallopt", _M_TRIM_THRESHOLD, 128 * 2**20)


def release(device: torch.device) -> None:
    """Give back what a closed model held."""
    _released.add(device)
    if device.type == "cuda":
        torch.cuda.empty_cache()
    elif device.type == "mps":
        torch.mps.empty_cache()
    elif sys.platform == "linux":
        _call_glibc("malloc_trim", 0)


def forget_earlier_peak(device: torch.device) -> None:
    """So that a model is not charged with the peak of one that was closed before it."""
    if device not in _released:
        return
    _released.remove(device)
    if device.type == "cuda":
        torch.cuda.reset_peak_memory_stats(device)
    elif device.type == "cpu" and sys.platform == "linux":
        with contextlib.suppress(OSError):
            Path("/proc/self/clear_refs").write_text("5")  # resets this process's peak resident size


def is_exhausted(error: BaseException) -> bool:
    words = ("out of memory", "can't allocate memory", "not enough memory")
    return isinstance(error, MemoryError | torch.OutOfMemoryError) or any(
        word in str(error) for word in words
    )


def _call_glibc(function: str, *arguments: int) -> None:
    with contextlib.suppress(OSError, AttributeError):  # another C library
        getattr(ctypes.CDLL(None), function)(*arguments)


def _kilobytes(file: Path, label: str) -> int | None:
    with contextlib.suppress(OSError):
        for line in file.read_text().splitlines():
            if line.startswith(label):
                return int(line.split()[1])
    return None
