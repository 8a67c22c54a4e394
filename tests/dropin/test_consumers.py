"""Projects outside the checkout, built against an installed prefix that has since been moved."""

import shutil
from pathlib import Path

import pytest

PRODUCT = "19 22 43 50\n"


@pytest.fixture(scope="module")
def prefix(build, shell, tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    shell("cmake", "--install", build, "--prefix", folder / "first")
    return shutil.move(folder / "first", folder / "prefix")


@pytest.fixture
def project(tmp_path):
    return shutil.copytree(Path(__file__).parent / "consumer", tmp_path / "consumer")


def test_calls_of_the_api_are_traced_too(cli, shell, build, libtilemul, project):
    include = Path(__file__).parents[2] / "include"
    shell("cc", "product.c", "-I", include, libtilemul, f"-Wl,-rpath,{build}/lib", cwd=project)
    done = cli.counted(project / "a.out", flags=["--verbose"])
    assert done.calls == {"tilemul_gemm": 1}
    assert done.stderr.startswith("tilemul: tilemul_gemm TT 2 x 2 x 2: ")


def test_c_through_pkg_config(shell, prefix, project):
    flags = shell("pkg-config", "--cflags", "--libs", "tilemul", env={"PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig"})
    shell(
        "cc", "-std=c99", "-Wall", "-Wextra", "-Wpedantic", "-Werror", "product.c", *flags.stdout.split(), cwd=project
    )
    assert shell(project / "a.out", env={"LD_LIBRARY_PATH": f"{prefix}/lib"}).stdout == PRODUCT
