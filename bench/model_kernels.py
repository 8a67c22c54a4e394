#!/usr/bin/env python3
"""Models the inner loop of each POWER and Arm kernel with llvm-mca, for machines that are not at hand.

The loops are taken from the compiled objects of cross builds:

    bench/model_kernels.py build/ppc64le build/aarch64

A loop passes if it neither spills nor moves an accumulator, and if it sustains 90% of the rate that the same model
gives to its multiply-adds alone. One that also unpacks a narrow type has a lower bar, or is only reported.
docs/internals/kernels.md has the figures.
"""

import argparse
import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

ITERATIONS = 50
TYPES = {"float, 1": "float32", "double, 1": "float64", "float, 2": "complex64", "double, 2": "complex128"}
# By their numbers in src/core/type.hpp: of the weights, then of X.
TYPES |= {"0, 0": "float32 layers", "4, 4": "float16", "5, 5": "bfloat16", "7, 7": "int16", "9, 8": "int8"}
TYPES |= {"9, 7": "int8", "11, 8": "int4 by int8", "11, 10": "int4"}


@dataclass(frozen=True)
class Target:
    source: str
    triple: str
    cores: tuple[str, ...]
    function: str  # matches the fastest tile's name; its group is a key of TYPES, or the start of one
    multiply_add: str
    spill: str
    least_share: float = 0.9
    most_spills: int = 0


VECTOR_TILE = r"multiply_tiles<.*, (\w+, \d), 16>, 4, \d, false, false, false>"
ENGINE_RUN = r"sum_whole_run<(\w+)>"
POWER_SPILL = r"^(p?st|xxm[ft]acc|xxsetaccz)|\(1\)"
ARM_SPILL = r"^st|\bsp\b"
DOT_TILE = r"DotTiles<.*, (\d+, \d+), false>::run<6>"
MMLA_TILE = r"Mmla<.*, (\d+, \d+)>::sum"
TARGETS = (
    Target("mma_tiles.cpp", "powerpc64le", ("pwr10",), ENGINE_RUN, "gerpp", POWER_SPILL),
    Target("vsx_tiles.cpp", "powerpc64le", ("pwr9",), ENGINE_RUN, "xvmadd", POWER_SPILL),
    Target("neon_tiles.cpp", "aarch64", ("neoverse-n1", "neoverse-v1", "neoverse-v2"), VECTOR_TILE, "fmla", ARM_SPILL),
    Target("mma_narrow.cpp", "powerpc64le", ("pwr10",), r"Ger<(\d, \d)>::sum", "ger", POWER_SPILL),
    Target("mma_narrow.cpp", "powerpc64le", ("pwr10",), r"Ger<(11, \d+)>::sum", "ger", POWER_SPILL, 0.75),
    Target("vsx_narrow.cpp", "powerpc64le", ("pwr9",), DOT_TILE, "vmsum", POWER_SPILL, 0, most_spills=1),
    Target("neon_narrow.cpp", "aarch64", ("neoverse-n1",), DOT_TILE, "smlal", r"\bsp\b", 0),
    Target("neon_dotprod.cpp", "aarch64", ("neoverse-n1",), DOT_TILE, "sdot", ARM_SPILL, 0),
    Target("neon_i8mm.cpp", "aarch64", ("neoverse-v1",), MMLA_TILE, "usmmla", ARM_SPILL, 0),
    Target("neon_bf16.cpp", "aarch64", ("neoverse-v1",), MMLA_TILE, "bfmmla", ARM_SPILL, 0.75),
)

Listing = list[tuple[int, str]]


def output_of(*command: str, text: str | None = None) -> str:
    result = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        sys.exit(f"{command[0]} failed:\n{result.stderr}")
    return result.stdout


def functions(objdump: str, path: Path) -> Iterator[tuple[str, Listing]]:
    """Each function's name, and its instructions by address."""
    text = output_of(objdump, "--disassemble", "--demangle", "--no-show-raw-insn", str(path))
    parts = re.split(r"^[0-9a-f]+ <(.*)>:$", text, flags=re.MULTILINE)
    for name, body in zip(parts[1::2], parts[2::2], strict=True):
        lines = re.findall(r"^ *([0-9a-f]+):\s+([^<\n]*)", body, flags=re.MULTILINE)
        yield name, [(int(address, 16), " ".join(line.split("//")[0].split())) for address, line in lines]


def is_branch(instruction: str) -> bool:
    return re.match(r"(b|b\.\w+|b[tf][+-]?|bdn?z[+-]?|[ct]bn?z) ", instruction) is not None


def matching(pattern: str, loop: list[str]) -> list[str]:
    return [instruction for instruction in loop if re.search(pattern, instruction)]


def inner_loop(listing: Listing, multiply_add: str) -> list[str]:
    """Of the loops that have no other branch, the one with the most multiply-adds."""
    loops: list[list[str]] = [[]]
    for end, instruction in listing:
        destination = re.search(r"0x[0-9a-f]+$", instruction)
        if is_branch(instruction) and destination:
            body = [text for address, text in listing if int(destination[0], 16) <= address < end]
            if not any(map(is_branch, body)):
                loops.append([*body, instruction[: destination.start()] + "loop"])
    return max(loops, key=lambda loop: len(matching(multiply_add, loop)))


def simulate(mca: str, target: Target, core: str, loop: list[str], iterations: int, figure: str) -> float:
    options = (
        f"-mtriple={target.triple}",
        f"-mcpu={core}",
        f"-iterations={iterations}",
        "-all-views=0",
        "-summary-view",
    )
    report = output_of(mca, *options, text="\n".join(["loop:", *loop, ""]))
    return float(report.split(f"{figure}:")[1].split()[0])


def cycles(mca: str, target: Target, core: str, loop: list[str]) -> float:
    """Of one iteration in the steady state: the difference of two runs leaves out filling the pipeline."""
    short, long = (simulate(mca, target, core, loop, n * ITERATIONS, "Total Cycles") for n in (1, 2))
    return (long - short) / ITERATIONS


def model(target: Target, path: Path, llvm: str, show: bool) -> bool:
    widest: dict[str, list[str]] = {}
    for name, listing in functions(f"llvm-objdump{llvm}", path):
        if match := re.search(target.function, name.replace("(tilemul::internal::Type)", "")):
            element = next(value for key, value in TYPES.items() if key.startswith(match[1]))
            widest[element] = max(widest.get(element, []), inner_loop(listing, target.multiply_add), key=len)
    if not widest:
        sys.exit(f"{path}: no function matches {target.function}")

    verdicts = []
    for element, loop in sorted(widest.items()):
        arithmetic = matching(target.multiply_add, loop)
        if not arithmetic:
            sys.exit(f"{path}: found no inner loop for {element}")
        if show:
            print("\n".join(loop), file=sys.stderr)
        spills = len(matching(target.spill, loop))
        for core in target.cores:
            taken = cycles(f"llvm-mca{llvm}", target, core, loop)
            share = simulate(f"llvm-mca{llvm}", target, core, arithmetic, 1, "Block RThroughput") / taken
            verdicts.append(spills <= target.most_spills and share >= target.least_share)
            row = (
                Path(target.source).stem.removesuffix("_tiles"),
                element,
                core,
                len(loop),
                len(arithmetic),
                spills,
                f"{taken:.1f}",
                f"{share:.0%}",
            )
            print("|", " | ".join(map(str, row)), "|" if verdicts[-1] else "| FAILED")
    return all(verdicts)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("builds", nargs="+", type=Path, help="build folders for ppc64le or aarch64")
    parser.add_argument("--llvm", default="-19", help="the suffix of LLVM's programs (default: %(default)s)")
    parser.add_argument("--show", action="store_true", help="also print each loop, to standard error")
    arguments = parser.parse_args()

    print("| kernel | type | core | instructions | multiply-adds | spills | cycles | share of the core's rate |")
    print("|---|---|---|---|---|---|---|---|")
    verdicts = []
    for build in arguments.builds:
        objects = [(target, path) for target in TARGETS for path in build.rglob(f"{target.source}.o")]
        if not objects:
            sys.exit(f"{build} holds no compiled POWER or Arm kernel")
        verdicts += [model(target, path, arguments.llvm, arguments.show) for target, path in objects]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
