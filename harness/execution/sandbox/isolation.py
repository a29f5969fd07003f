"""Find the strongest isolation that works on this machine, by trying it."""

import functools
import json
import shutil
import sys
import tempfile
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import NamedTuple

from harness.errors import InputError
from harness.execution.sandbox.launchers import ForkServer, Launcher, SandboxError
from harness.execution.sandbox.process import RETURNED, Job, Process, Stopped

# It touches only a file of our own, and opens a socket without connecting it.
_PROBE = """
import _socket, os

def fork():
    if os.fork() == 0:
        os._exit(0)

def probe(canary, guarded):
    attempts = {
        "read a user's file": lambda: open(canary).read(),
        "write a user's file": lambda: open(canary, "a").close(),
        "open a socket": _socket.socket,
        "start a process": fork,
    }
    possible = []
    for name, attempt in attempts.items() if guarded else ():
        try:
            attempt()
            possible.append(name)
        except OSError:
            pass
    with open("own-file", "w") as file:
        return possible, file.write("works")
"""
_REFUSAL = (
    "Model-written code cannot be isolated on this machine: {why}.\n"
    "It needs Linux with libseccomp, and either Landlock (Linux 5.13 or later) or bubblewrap. "
    "On macOS or Windows, run it in a container, from the harness checkout:\n"
    "  docker run --rm -it -v \"$PWD\":/work -w /work python:3.12 sh -c 'pip install . && harness run ...'\n"
    "If this machine is itself disposable, add execution.unsafe=true to run the code with no isolation."
)


class Isolation(NamedTuple):
    level: str  # the mechanisms in force, or "none"
    launch: Callable[[], Launcher]


@functools.cache
def find_isolation(packages: tuple[str, ...], unsafe: bool) -> Isolation:
    why = f"{sys.platform} has no sandbox that harness can use"
    if sys.platform == "linux":
        for bubblewrap in (True, False) if shutil.which("bwrap") else (False,):
            try:
                return tried(partial(ForkServer, packages, bubblewrap))
            except (SandboxError, OSError) as error:
                why = str(error)
    if not unsafe:
        raise InputError(_REFUSAL.format(why=why))
    return tried(partial(Launcher, packages))


def tried(launch: Callable[[], Launcher]) -> Isolation:
    """Check that a harmless program works, and that it cannot do what it must not."""
    with closing(launch()) as launcher, tempfile.TemporaryDirectory(prefix="harness-probe-") as folder:
        canary = Path(folder, "canary")
        canary.write_text("private")
        try:
            with Process(launcher, Job(_PROBE, "probe", 10, 10, 1 << 30)) as process:
                process.wait_loaded()
                process.call(json.dumps([[str(canary), launcher.level != "none"]]), [10])
                if not (reply := process.reply(10)).startswith(RETURNED):
                    raise Stopped.from_reply(reply)
        except Stopped as failure:
            raise SandboxError(f"a known-good program {failure}") from failure
        if possible := json.loads(reply[1:])["$tuple"][0]:
            raise SandboxError(f"under {launcher.level} a program can still {' and '.join(possible)}")
        return Isolation(launcher.level, launch)
