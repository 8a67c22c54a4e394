"""Starts the tilemul command that the wheel carries. This is outside the package so that it need not import NumPy."""

import contextlib
import os
import signal
import sys
from pathlib import Path
from typing import NoReturn


def main() -> NoReturn:
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and the next program would inherit that
        signal.signal(number, signal.SIG_DFL)
    command = Path(__file__).absolute().with_name("tilemul") / "bin" / "tilemul"
    if not command.exists():
        sys.exit("tilemul: the command was not built; install CLI11, fmt and nlohmann-json, and then tilemul again")
    # Python sets LC_CTYPE if the locale is C, which the program must not inherit either.
    with contextlib.suppress(OSError):
        started_with = (variable.partition(b"=") for variable in Path("/proc/self/environ").read_bytes().split(b"\0"))
        os.environb.pop(b"LC_CTYPE", None)
        os.environb.update({name: value for name, _, value in started_with if name == b"LC_CTYPE"})
    os.execv(command, [str(command), *sys.argv[1:]])
