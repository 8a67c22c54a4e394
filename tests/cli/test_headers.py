"""A build gets the command's libraries on a machine that lacks them. apt and git are pointed at local stand-ins."""

import shutil
from pathlib import Path

import pytest

MODULE = Path(__file__).parents[2] / "cmake" / "command_headers.cmake"
LIBRARIES = {
    "CLI11": ("libcli11-dev", "CLIUtils/CLI11", "v2.1.2"),
    "fmt": ("libfmt-dev", "fmtlib/fmt", "9.1.0"),
    "nlohmann_json": ("nlohmann-json3-dev", "nlohmann/json", "v3.11.2"),
}
PROJECT = f"""cmake_minimum_required(VERSION 3.22)
project(user NONE)
include("{MODULE}")
file(GENERATE OUTPUT folders CONTENT "$<TARGET_PROPERTY:tilemul_command_headers,INTERFACE_INCLUDE_DIRECTORIES>")
file(WRITE ${{PROJECT_BINARY_DIR}}/missing "${{missing_headers}}")
"""


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


class Machine:
    """Each stand-in for a library has one header, which says where it came from."""

    def __init__(self, home, shell):
        self.home, self.shell = home, shell
        self.build = home / "a build"
        write(home / "CMakeLists.txt", PROJECT)
        write(home / "apt.conf", f'Dir::Etc "{home}/etc"; Dir::State::status "/dev/null";')
        write(home / "etc/sources.list", f"deb [trusted=yes] copy:{home}/apt ./")
        write(home / "apt/Packages", "")
        user = "[user]\nname = Test\nemail = test@example.invalid\n"
        write(home / "gitconfig", f'{user}[url "file://{home}/git/"]\ninsteadOf = https://github.com/\n')
        self.env = {"APT_CONFIG": str(home / "apt.conf"), "GIT_CONFIG_GLOBAL": str(home / "gitconfig")}
        self.env |= {"GIT_CONFIG_NOSYSTEM": "1", "GIT_ALLOW_PROTOCOL": "file"}

    def offer_by_apt(self, name, version):
        package = LIBRARIES[name][0]
        tree, archive = self.home / package, self.home / "apt" / f"{package}.deb"
        control = f"Package: {package}\nVersion: {version}\nArchitecture: all\nMaintainer: Test\nDescription: Test\n"
        write(tree / "DEBIAN/control", control)
        write(tree / "usr/include/origin", f"{name} by apt")
        self.shell("dpkg-deb", "--nocheck", "--build", tree, archive)
        digest = self.shell("sha256sum", archive).stdout.split()[0]
        with (self.home / "apt/Packages").open("a") as index:
            index.write(f"{control}Filename: {archive.name}\nSize: {archive.stat().st_size}\nSHA256: {digest}\n\n")

    def offer_by_git(self, name):
        _, repository, tag = LIBRARIES[name]
        folder = self.home / "git" / repository
        write(folder / "include/origin", f"{name} by git")
        for words in (["init"], ["add", "."], ["commit", "-m", "Release"], ["tag", tag]):
            self.shell("git", *words, cwd=folder, env=self.env)

    def configure(self, *flags):
        """The origins of the headers that the command would get, and the packages that are reported missing."""
        hidden = [f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in LIBRARIES]
        self.shell("cmake", "-S", self.home, "-B", self.build, *hidden, *flags, env=self.env)
        folders, missing = (filter(None, (self.build / f).read_text().split(";")) for f in ("folders", "missing"))
        return [Path(folder, "origin").read_text() for folder in folders], list(missing)


@pytest.fixture
def machine(tmp_path, shell):
    return Machine(tmp_path, shell)


def test_headers_come_from_apt_unless_it_has_none_or_an_old_version(machine):
    machine.offer_by_apt("CLI11", "2.1.2+ds-1")
    machine.offer_by_apt("fmt", "8.1.1+ds1-2")
    for name in LIBRARIES:
        machine.offer_by_git(name)
    expected = (["CLI11 by apt", "fmt by git", "nlohmann_json by git"], [])
    assert machine.configure() == expected

    shutil.rmtree(machine.home / "apt")
    shutil.rmtree(machine.home / "git")
    assert machine.configure() == expected, "they are downloaded only once"


def test_a_failed_download_is_reported_and_tried_again(machine):
    machine.offer_by_git("fmt")
    assert machine.configure() == (["fmt by git"], ["libcli11-dev", "nlohmann-json3-dev"])
    machine.offer_by_apt("CLI11", "2.4.1-1")
    assert machine.configure() == (["CLI11 by apt", "fmt by git"], ["nlohmann-json3-dev"])


def test_without_downloads_a_build_leaves_out_the_command_and_says_why(machine, shell):
    machine.offer_by_git("CLI11")
    flags = ["-DCMAKE_DISABLE_FIND_PACKAGE_CLI11=ON", "-DTILEMUL_DOWNLOAD=OFF", "-DTILEMUL_LEAVE_OUT=cuda"]
    flags += ["-DTILEMUL_BUILD_MPI=OFF", "-DTILEMUL_BUILD_PYTHON=OFF"]
    done = shell("cmake", "-S", MODULE.parents[1], "-B", machine.build, *flags, env=machine.env)
    assert "Leaving out the tilemul command" in done.stderr
    assert "libcli11-dev" in done.stderr
    assert "CMAKE_BUILD_TYPE:STRING=Release" in (machine.build / "CMakeCache.txt").read_text()
