"""What the pages name exists, and what users can set is named."""

import re
from pathlib import Path

import pytest
from manual import PAGES, ROOT, prose, read

MANUAL = "".join(map(read, PAGES))
SUBCOMMANDS = ["run", "check", "jupyter", "info", "bench", "explain", "multiply", "selftest", "tune"]


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def links(page):
    """The file and the anchor of each link within the checkout."""
    found = re.findall(r"\]\((?!https://)([^)#]*)#?([^)]*)\)", prose(page))
    return [(((ROOT / page).parent / name if name else ROOT / page).resolve(), anchor) for name, anchor in found]


def sources(*folders):
    kinds = {".c", ".cl", ".cmake", ".cpp", ".cu", ".cuh", ".h", ".hpp", ".py", ".txt"}
    return "".join(
        path.read_text() for folder in folders for path in (ROOT / folder).rglob("*") if path.suffix in kinds
    )


@pytest.fixture(scope="module")
def flags(cli):
    return {name: set(re.findall(r"--[\w-]+", cli(name, "--help").stdout)) for name in SUBCOMMANDS}


@pytest.mark.parametrize("page", PAGES)
def test_links_and_paths_lead_somewhere(page):
    for file, anchor in links(page):
        assert file.exists()
        assert not anchor or anchor in anchors(file), file
    folders = "bench|cli|docs|examples|include|python|reference|scripts|src|tests"
    for path in re.findall(rf"(?<![\w/])(?:{folders})/[\w./]*\w", re.sub(r"\]\(.*?\)", "", read(page))):
        assert (ROOT / path).exists()


@pytest.mark.parametrize("page", [page for page in PAGES if page != "README.md"])
def test_every_page_is_in_its_table_of_contents(page):
    """That is the README of its folder, if it has one, and otherwise the project's."""
    index = str(Path(page).with_name("README.md"))
    if index == page or index not in PAGES:
        index = "README.md"
    assert ROOT.resolve() / page in {file for file, _ in links(index)}


def test_the_pages_that_the_source_names_exist():
    source = sources("bench", "cli", "cmake", "examples", "include", "python", "reference", "src", "tests")
    assert set(re.findall(r"\bdocs/[\w/-]+\.md", source)) - set(PAGES) == set()


def test_the_guides_stay_short():
    """Material for look-up belongs in docs/reference, and explanations of the code in docs/internals."""
    guides = ["README.md", "CHANGELOG.md", *(page for page in PAGES if Path(page).parent == Path("docs"))]
    assert sum(len(read(page).split()) for page in guides) < 9000


def test_the_commands_in_the_pages_have_their_flags(flags):
    for name, words in re.findall(rf"tilemul ({'|'.join(SUBCOMMANDS)})\b([^`|#\n]*)", MANUAL):
        assert set(re.findall(r"--[\w-]+", words.partition(" -- ")[0])) <= flags[name], words


def test_every_flag_is_documented(flags):
    assert set().union(*flags.values()) <= set(re.findall(r"--[\w-]+", MANUAL))


def test_every_variable_is_documented():
    read_by_name = set(re.findall(r'"(TILEMUL_\w+)"', sources("cli", "python", "src")))
    set_by_the_command = {"TILEMUL_CALL_LOG", "TILEMUL_CALL_TABLE"}
    assert read_by_name - set(re.findall(r"TILEMUL_\w+", MANUAL)) == set_by_the_command


def test_every_c_function_is_documented():
    declared = set(re.findall(r"^\w.*?\b(tilemul_\w+)\(", sources("include"), re.MULTILINE))
    assert "tilemul_gemm" in declared
    assert declared - set(re.findall(r"tilemul_\w+", MANUAL)) == set()


def test_the_names_in_the_pages_are_in_the_source():
    name = r"(?<![A-CE-Za-z_])(?:tilemul|TILEMUL)_(?!\d)\w+"  # also after -D, but not the name of a .deb
    source = read("CMakeLists.txt") + sources("bench", "cli", "cmake", "include", "python", "src", "tests")
    assert set(re.findall(name, MANUAL)) <= set(re.findall(name, source))
