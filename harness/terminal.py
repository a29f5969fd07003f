"""Text on its way to a terminal."""

import re
import sys

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Data must not drive the terminal, nor fail to print in its encoding."""
    encoding = sys.stdout.encoding or "utf-8"
    shown = _CONTROL.sub(lambda match: f"\\x{ord(match[0]):02x}", text)
    return shown.encode(encoding, "backslashreplace").decode(encoding)
