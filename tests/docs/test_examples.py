"""Follows each page from top to bottom, as a reader would. CONTRIBUTING.md says what is asked of each kind of block."""

import doctest
import os
import re
import sys
from pathlib import Path

import numpy as np
import pytest
from manual import PAGES, ROOT, blocks, prose

WARNINGS = "-Wall -Wextra -Wpedantic -Werror"
COMPILERS = {"c": "cc -std=c99", "cpp": "c++ -std=c++20"}

# Commands that install packages, or build, test and time the checkout itself.
UPKEEP = re.compile(r"\b(apt|apt-get|pip) |--preset|cmake -S \.|\b(bench|build|examples|scripts)/")

# A message of tilemul's that is neither a report's first line nor the progress of a check.
WARNED = re.compile(r"^tilemul: (?![1-9]\d* calls? took|run \d of \d)", re.MULTILINE)

# Pages whose examples need libraries that only `scripts/test --hosts` installs.
NEED_HOSTS = {"docs/eigen-armadillo.md"}

# The programs that a reader is assumed to have.
PROGRAM = "import numpy as np; assert (np.ones((200, 300)) @ np.ones((300, 200)) == 300).all()"


class Reader:
    """Has tilemul installed in ~/.local, and works in one folder."""

    def __init__(self, shell, settings, folder):
        self.shell, self.settings, self.folder = shell, settings, folder
        self.names = {}  # of the Python session

    def type(self, command, status=0):
        """What a terminal would show."""
        return self.shell(
            "bash", "-c", f"exec 2>&1; {command}", env=self.settings, cwd=self.folder, status=status
        ).stdout

    def follow(self, block, later):
        if block.note.startswith("not run: "):
            return
        if block.note.startswith("from "):
            source = "".join((ROOT / name).read_text() for name in block.note.split()[1:])
            assert set(block.text.splitlines()) <= set(source.splitlines()), "the source has changed"
        elif block.file:
            used = "cmake " if block.file == "CMakeLists.txt" else block.file
            assert any(used in other.text for other in later), f"nothing uses {block.file}"
            (self.folder / block.file).write_text(block.text)
        elif block.language in COMPILERS:
            self.program(block, later)
        else:
            kinds = {"console": self.console, "pycon": self.pycon, "sh": self.sh, "text": self.text}
            assert block.language in kinds, "no test runs such a block"
            kinds[block.language](block)

    def program(self, block, later):
        assert [other.language for other in later[:1]] == ["text"], "a program's output must follow it"
        (self.folder / f"example.{block.language}").write_text(block.text)
        library = "-I ~/.local/include -L ~/.local/lib -Wl,-rpath,$HOME/.local/lib -ltilemul -pthread"
        self.type(f"{COMPILERS[block.language]} {WARNINGS} example.{block.language} {library} -o example")
        assert self.type("./example") == later[0].text

    def console(self, block):
        commands = re.findall(r"^\$ (.*)", block.text, re.MULTILINE)
        assert commands, "no line starts with $"
        seen = "".join(f"$ {command}\n{self.type(command, status=None)}" for command in commands)
        if pattern := block.note.partition("varies, but matches: ")[2]:
            assert re.search(pattern, block.text, re.DOTALL)
            assert re.search(pattern, seen, re.DOTALL), seen
        else:
            assert seen == block.text

    def pycon(self, block):
        session = doctest.DocTestParser().get_doctest(block.text, self.names, "the page", None, block.line)
        result = doctest.DocTestRunner(verbose=False).run(session, clear_globs=False)
        assert (result.attempted > 0, result.failed) == (True, 0)
        self.names = session.globs

    def sh(self, block):
        for command in block.text.replace("\\\n", " ").splitlines():
            if not UPKEEP.search(command):
                seen = self.type(command.replace("tilemul bench", "tilemul bench --list"))
                assert not WARNED.search(seen), "it warned"

    def text(self, block):
        assert not re.search(r"^(\$|>>>) ", block.text, re.MULTILINE), "a session needs the language console or pycon"


@pytest.fixture(scope="module")
def settings(build, shell, tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    shell("cmake", "--install", build, "--prefix", home / "elsewhere")
    (home / "elsewhere").rename(home / ".local")  # a prefix can be moved
    for kind in ("cuda", "opencl"):
        (home / f"libtilemul_device_{kind}.so").symlink_to(build / "tests/device/plugins/libtilemul_device_fake.so")
    return {
        "HOME": str(home),
        "PATH": f"{home}/.local/bin:{Path(sys.executable).parent}:{os.environ['PATH']}",
        "CMAKE_GENERATOR": "Ninja",
        "CXXFLAGS": WARNINGS,
        "TILEMUL_PLUGIN_DIR": str(home),
    }


@pytest.fixture
def reader(shell, settings, mpi_settings, tmp_path):
    (tmp_path / "train.py").write_text(PROGRAM)
    for name in ("a.npy", "b.npy"):
        np.save(tmp_path / name, np.eye(3))
    return Reader(shell, settings | mpi_settings, tmp_path)


@pytest.mark.parametrize(
    "page", [pytest.param(page, marks=[pytest.mark.hosts] if page in NEED_HOSTS else []) for page in PAGES]
)
def test_page(reader, page):
    assert not re.search("```|~~~", prose(page)), "a fence is indented, or has more than a language"
    left = blocks(page)
    while left:
        block = left.pop(0)
        print(f"{page}:{block.line}")  # the last of these is where it failed
        reader.follow(block, left)


@pytest.mark.parametrize(
    "text",
    [
        "```rust\nfn main() {}\n```",
        "```python\nprint(1)\n```",
        "```python\n# unused.py\nprint(1)\n```",
        "```c\nint main(void) {}\n```",
        "```c\nint main(void) {}\n```\n\n```text\n1\n```",
        "```console\n$ echo 1\n2\n```",
        "<!-- varies, but matches: 2 -->\n```console\n$ echo 1\n2\n```",
        "```pycon\n>>> 1\n2\n```",
        "```sh\ntilemul bench --class none\n```",
        "```sh\nTILEMUL_DEVICE=abacus tilemul run -- python3 train.py\n```",
        "```text\n$ tilemul info\n```",
        "<!-- from LICENSE -->\n```cpp\nint elsewhere;\n```",
        "- an item\n  ```sh\n  true\n  ```",
    ],
)
def test_a_wrong_or_unchecked_example_fails(reader, tmp_path, text):
    (tmp_path / "page.md").write_text(text)
    with pytest.raises(AssertionError):
        test_page(reader, tmp_path / "page.md")
