"""The Debian package of the build at hand, installed over a throwaway view of this machine's folders."""

import os

import pytest

pytestmark = pytest.mark.hosts

# Nothing outside its mount namespace sees a change. Each look prints the alternatives, and the libraries that R and
# Octave have mapped after a solve.
SCRIPT = r"""
mount -t tmpfs changes changes
for folder in etc usr var; do
  mkdir changes/$folder changes/$folder.work
  mount -t overlay -o lowerdir=/$folder,upperdir=changes/$folder,workdir=changes/$folder.work overlay /$folder
done
look() {
  readlink -f /etc/alternatives/lib{blas,lapack}{,64}.so.3-* > $1.links
  Rscript --vanilla -e 'stopifnot(solve(diag(2, 9), 1:9) == 1:9 / 2); writeLines(readLines("/proc/self/maps"))' > $1.R
  octave-cli --norc --no-history --eval 'assert([2 1; 0.5 1] \ [3; 1.5], [1; 1]); disp(fileread("/proc/self/maps"))' \
    > $1.octave
}
look before
dpkg --install tilemul_*.deb
dpkg --install tilemul_*.deb  # as an upgrade does
look installed
dpkg --remove tilemul
look after
"""


def test_r_and_octave_run_on_tilemul_while_it_is_installed_and_as_before_afterwards(build, shell, tmp_path):
    shell("cpack", "-B", tmp_path, "-D", "CPACK_DEBIAN_COMPRESSION_TYPE=zstd", cwd=build)
    (tmp_path / "changes").mkdir()
    as_root = ["sudo"] if os.geteuid() != 0 else []
    shell(*as_root, "unshare", "--mount", "--propagation", "private", "bash", "-ec", SCRIPT, cwd=tmp_path)

    def libraries(name):
        words = (tmp_path / name).read_text().split()
        return {word for word in words if word.startswith("/usr/lib/") and ("blas" in word or "lapack" in word)}

    ours = {f"/usr/lib/tilemul/lib{name}.so.3" for name in ("blas", "lapack")}
    assert libraries("installed.links") == ours | {name.replace(".so", "64.so") for name in ours}
    for host in ("R", "octave"):
        assert ours <= libraries(f"installed.{host}")
    for kind in ("links", "R", "octave"):
        assert not ours & libraries(f"before.{kind}")
        assert libraries(f"after.{kind}") == libraries(f"before.{kind}") != set()
