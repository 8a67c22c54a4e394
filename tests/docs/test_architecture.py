"""The #include lines keep the order of the table in docs/internals/architecture.md."""

import re
from graphlib import TopologicalSorter

from manual import ROOT, read

KINDS = {".c", ".cpp", ".cu", ".cuh", ".h", ".hpp"}
SEARCHED = ["src", "cli", "include"]


def reach():
    """For each folder, the folders and files that it may include. A row can stand only on those above it."""
    found = {}
    page = read("docs/internals/architecture.md")
    for folders, below in re.findall(r"^\| (`[\w/]+/`.*?) \|(.*?)\|", page, re.MULTILINE):
        allowed = set()
        for name in re.findall(r"`(.*?)`", below):
            assert folder_of(name, found), f"{folders} stands on {name}, which is in no earlier row"
            allowed |= found.get(name, {name})
        found |= {folder: allowed | {folder} for folder in re.findall(r"`(.*?)`", folders)}
    return found


def folder_of(file, folders):
    return max((folder for folder in folders if file.startswith(folder)), key=len, default=None)


def includes():
    """For each source, the project's files that it includes."""
    found = {}
    for top in ["bench", "examples", "python", "reference", *SEARCHED]:
        for file in (file for file in (ROOT / top).rglob("*") if file.suffix in KINDS):
            places = [file.parent, ROOT, *(ROOT / folder for folder in SEARCHED)]
            own = found[file.relative_to(ROOT).as_posix()] = set()
            for name in re.findall(r'^#include (?:"|<(?=tilemul/))(.*)[">]', file.read_text(), re.MULTILINE):
                paths = [place / (name + template) for place in places for template in ("", ".in")]
                path = next(filter(lambda path: path.exists(), paths), None)
                assert path, f"{file} includes {name}, which is nowhere"
                own.add(path.resolve().relative_to(ROOT.resolve()).as_posix())
    return found


def violations(graph):
    allowed = reach()
    return [
        f"{file} includes {header}"
        for file, headers in graph.items()
        for header in headers
        if not {header, folder_of(header, allowed)} & allowed.get(folder_of(file, allowed), set())
    ]


def test_every_include_points_up_the_table():
    graph = includes()
    assert "src/core/range.hpp" in graph["src/core/view.hpp"]
    assert violations(graph) == []


def test_an_include_against_the_order_is_found():
    wrong = {
        "src/core/view.hpp": ["src/runtime/pool.hpp"],
        "src/cpu/gemm/plan.cpp": ["src/kernels/generic/tile.hpp"],
        "src/kernels/x86/avx2.hpp": ["src/runtime/pool.hpp"],
        "src/mpi/api.cpp": ["src/api/check.hpp"],
        "src/unlisted/file.cpp": ["src/core/view.hpp"],
        "reference/products.cpp": ["src/core/type.hpp"],
        "cli/bench/worker.cpp": ["cli/info.hpp"],
    }
    assert len(violations(wrong)) == len(wrong)


def test_no_header_includes_itself_through_others():
    graph = includes()
    assert set(TopologicalSorter(graph).static_order()) >= set(graph)
