#!/usr/bin/env python3
"""Runs clang-tidy on a build's sources: tidy.py BUILD_FOLDER [PATTERN].

Nearly all of clang-tidy's time goes into the standard library's headers. So sources are checked in groups, as one
file that includes them all. Those whose private names clash with an earlier one's move on to a further group.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TIDY = ["clang-tidy-14", "--quiet", f"--config-file={ROOT / '.clang-tidy'}"]

# Several files of a group may each define one of these, and so all but the first get it under another name.
ENTRY_POINT = re.compile(r"^\S.* (main|tilemul_plugin_open|LLVMFuzzerTestOneInput)\(.*\{", re.MULTILINE)

KERNEL = re.compile(r"src/kernels/\w+/")
# One file from each of CMake's templates. tests/kernels/avx512_simde.cpp instantiates every family of kernels.
STAMPED = re.compile(r"src/kernels/generic/portable_(eigenvalues|set)")

# Programs of their own, and sources that declare the exported names with other types than their definitions have.
ALONE = ("bench/", "src/abi/bare_names.cpp", "src/standalone/auxiliary.cpp", "src/standalone/xerbla.cpp")

# Each source, with those of its options that change what it means.
Sources = dict[Path, list[str]]


def read_sources(build: Path, pattern: str) -> Sources:
    sources: Sources = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        compiler, *words = shlex.split(entry["command"].replace("-isystem ", "-isystem"))
        options = [word for word in words if re.match(r"-(I|isystem|D|std=|m|fopenmp|fno-exceptions)", word)]
        options += [f"--target={triplet}" for triplet in re.findall(r"(\w+-linux-gnu)-g", compiler)]
        source = Path(entry["file"])
        # A unity build's file stands for those that it includes.
        files = re.findall(r'#include "(.*)"', source.read_text()) if source.parent.name == "Unity" else [source]
        for file in map(Path, files):
            is_ours = not file.is_relative_to(ROOT / "build") or STAMPED.search(str(file))
            if file.is_relative_to(ROOT) and is_ours and re.search(pattern, str(file)):
                sources.setdefault(file, options)
    return sources


def group(sources: Sources) -> list[Sources]:
    """By top folder, and by the options that cannot be merged. Kernels are long, and share little."""
    groups: dict[tuple[str, ...], Sources] = defaultdict(dict)
    for file, options in sources.items():
        name = file.relative_to(ROOT).as_posix()
        alone = file.suffix != ".cpp" or name.startswith(ALONE) or KERNEL.search(name)
        key = [option for option in options if not option.startswith(("-I", "-isystem", "-D"))]
        groups[(str(file) if alone else file.relative_to(ROOT).parts[0], *key)][file] = options
    return sorted(groups.values(), key=len, reverse=True)


def tidy(sources: Sources) -> subprocess.CompletedProcess[str]:
    options = dict.fromkeys(option for each in sources.values() for option in each)
    with tempfile.NamedTemporaryFile("w", suffix=".cpp") as whole:
        defined: set[str] = set()
        for index, file in enumerate(sources):
            own = set(ENTRY_POINT.findall(file.read_text()))
            names = own & defined
            defined |= own
            whole.writelines(f"#define {name} {name}_{index}\n" for name in names)
            whole.write(f'#include "{file}"  // NOLINT(bugprone-suspicious-include)\n')
            whole.writelines(f"#undef {name}\n" for name in names)
        whole.flush()
        main = whole.name if len(sources) > 1 else str(*sources)
        command = [*TIDY, main, "--", "-ferror-limit=0", *options]
        return subprocess.run(command, capture_output=True, text=True, check=False)


def check(sources: Sources) -> bool:
    done = tidy(sources)
    errors = "\n".join(re.findall(r".*\[clang-diagnostic-error\]", done.stdout))
    if errors and len(sources) > 1:
        print("Checking a group in parts, which is slow:", errors.splitlines()[0], flush=True)
        first = {file: options for file, options in sources.items() if f"{file}:" not in errors}
        if not 0 < len(first) < len(sources):
            first = dict(list(sources.items())[: len(sources) // 2])
        return check(first) & check({file: options for file, options in sources.items() if file not in first})
    if done.returncode != 0:
        print(done.stdout, done.stderr, flush=True)
    return done.returncode == 0


def main(build: str, pattern: str = "") -> int:
    sources = read_sources(Path(build), pattern)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(check, group(sources)))
    print(f"clang-tidy checked {len(sources)} sources of {build}")
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
