"""Each program in docs/api.md and docs/inference.md compiles without a warning, and prints the text that follows it."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGE = "".join((ROOT / "docs" / name).read_text() for name in ("api.md", "inference.md"))
EXAMPLES = re.findall(r"^```(c|cpp)\n([^`]*)```\n\n```text\n([^`]*)```", PAGE, re.MULTILINE)
COMPILERS = {"c": ["cc", "-std=c99"], "cpp": ["c++", "-std=c++20"]}


def test_every_example_shows_its_output():
    assert len(EXAMPLES) == len(re.findall(r"^```(?:c|cpp)$", PAGE, re.MULTILINE)) > 0


@pytest.mark.parametrize(("language", "program", "output"), EXAMPLES, ids=range(len(EXAMPLES)))
def test_example(shell, libtilemul, tmp_path, language, program, output):
    source = tmp_path / f"example.{language}"
    source.write_text(program)
    flags = ["-Wall", "-Wextra", "-Wpedantic", "-Werror", f"-I{ROOT / 'include'}", f"-Wl,-rpath,{libtilemul.parent}"]
    shell(*COMPILERS[language], source, libtilemul, *flags, "-pthread", "-o", tmp_path / "example")
    assert shell(tmp_path / "example").stdout == output
