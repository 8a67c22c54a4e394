"""tilemul multiply --mpi, and tilemul explain --ranks."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest


@pytest.mark.parametrize(
    ("ranks", "a_shape", "b_shape", "a_type", "b_type", "order"),
    [
        (4, (301, 270), (270, 299), "<f8", "<f8", "C"),
        (3, (9, 20000), (20000, 7), ">f4", "<c8", "F"),
        (2, (700,), (700, 3), "<f4", "<f4", "C"),
        (3, (31, 600), (600, 9), "<f2", "<f2", "C"),
        (2, (3, 0), (0, 5), "<f8", "<f8", "C"),
    ],
)
def test_multiply_writes_the_file_of_one_machine(mpirun, cli, tmp_path, ranks, a_shape, b_shape, a_type, b_type, order):
    random = np.random.default_rng(ranks)
    np.save(tmp_path / "a.npy", random.standard_normal(a_shape).astype(a_type, order=order))
    np.save(tmp_path / "b.npy", random.standard_normal(b_shape).astype(b_type))
    cli("multiply", "a.npy", "b.npy", "-o", "serial.npy", cwd=tmp_path)
    mpirun(ranks, cli.path, "multiply", "--mpi", "a.npy", "b.npy", "-o", "c.npy", cwd=tmp_path)
    assert (tmp_path / "c.npy").read_bytes() == (tmp_path / "serial.npy").read_bytes()


def test_a_sum_of_integers_is_true_or_refused(mpirun, cli, tmp_path):
    np.save(tmp_path / "a.npy", np.int16([[2, 3, 4], [1, 1, 1], [30001, 30001, 30001]]))
    np.save(tmp_path / "b.npy", np.int16([[1, 30000]] * 3))
    command = [cli.path, "multiply", "--mpi", "a.npy", "b.npy", "-o", "c.npy", "--zero-point", 1, "--zero-point", 0]
    mpirun(2, *command, "--int64", cwd=tmp_path)
    assert "row 3, column 2 of the product is 2700000000" in mpirun(2, *command, cwd=tmp_path, status=2).stderr
    assert np.load(tmp_path / "c.npy").tolist() == [[6, 180000], [0, 0], [90000, 2700000000]]
    assert sorted(file.name for file in tmp_path.iterdir()) == ["a.npy", "b.npy", "c.npy"]


def test_ranks_that_see_different_shapes_stop(two_ranks, cli, tmp_path):
    np.save(tmp_path / "a.npy", np.ones((4, 4), "i1"))
    np.save(tmp_path / "b.npy", np.ones((4, 3), "i1"))
    command = [cli.path, "multiply", "--mpi", "-o", "c.npy", "a.npy"]
    done = two_ranks([*command, "a.npy"], [*command, "b.npy"], cwd=tmp_path, status=2)
    assert "another shape or type than on rank 0 (on rank 1)" in done.stderr


def test_a_file_that_one_rank_lacks_stops_all_and_keeps_the_old_output(two_ranks, cli, tmp_path):
    np.save(tmp_path / "a.npy", np.ones((4, 4)))
    (tmp_path / "c.npy").write_text("old")
    command = [cli.path, "multiply", "--mpi", "-o", "c.npy", "a.npy"]
    done = two_ranks([*command, "a.npy"], [*command, "gone.npy"], cwd=tmp_path, status=2)
    assert done.stderr.count("tilemul: cannot read gone.npy: No such file or directory (on rank 1)") == 1
    assert sorted(file.name for file in tmp_path.iterdir()) == ["a.npy", "c.npy"]
    assert (tmp_path / "c.npy").read_text() == "old"


def test_the_output_goes_through_mpi_io_under_any_name(mpirun, cli, tmp_path):
    np.save(tmp_path / "a.npy", np.ones((4, 4)))
    output = tmp_path / "12:00" / ("long" * 60) / "c.npy"
    output.parent.mkdir(parents=True)
    command = [cli.path, "multiply", "--mpi", "a.npy", "a.npy", "-o", output]
    mpirun(2, *command, cwd=tmp_path)
    assert np.load(output).tolist() == [[4] * 4] * 4

    output.write_text("old")
    without_io = {"OMPI_MCA_io": "^ompio,romio321,romio341"}
    assert "tilemul: cannot write" in mpirun(2, *command, cwd=tmp_path, env=without_io, status=2).stderr
    assert [file.read_text() for file in output.parent.iterdir()] == ["old"]


@pytest.mark.parametrize("limited", [0, 1])
def test_a_write_that_fails_on_one_rank_keeps_the_old_output(two_ranks, cli, tmp_path, limited):
    np.save(tmp_path / "a.npy", np.ones((3000, 1)))
    np.save(tmp_path / "b.npy", np.ones((1, 3000)))
    (tmp_path / "c.npy").write_text("old")
    ranks = [[cli.path, "multiply", "--mpi", "a.npy", "b.npy", "-o", "c.npy"] for _ in range(2)]
    ranks[limited][:0] = ["prlimit", "--fsize=24000000"]  # which ends inside the first half of 72 MB
    done = two_ranks(*ranks, cwd=tmp_path, status=2)
    assert "tilemul: cannot write c.npy" in done.stderr
    assert sorted(file.name for file in tmp_path.iterdir()) == ["a.npy", "b.npy", "c.npy"]
    assert (tmp_path / "c.npy").read_text() == "old"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("a.npy a.csv -o c.npy", "reads only .npy files"),
        ("- a.npy -o c.npy", "reads only .npy files"),
        ("a.npy a.npy", "writes only a .npy file"),
        ("a.npy a.npy -o c.csv", "writes only a .npy file"),
    ],
)
def test_multiply_refuses_what_ranks_cannot_share(cli, tmp_path, arguments, message):
    np.save(tmp_path / "a.npy", np.ones((1, 1)))
    (tmp_path / "a.csv").write_text("1\n")
    assert message in cli("multiply", "--mpi", *arguments.split(), cwd=tmp_path, status=2).stderr


def test_the_command_works_without_the_mpi_parts(build, libtilemul, shell, tmp_path):
    shutil.copy(libtilemul, tmp_path / "libtilemul.so.0")
    command, env = build / "bin" / "tilemul", {"LD_LIBRARY_PATH": str(tmp_path), "OMPI_COMM_WORLD_RANK": "0"}
    for words in (["multiply", "--mpi", "a.npy", "b.npy", "-o", "c.npy"], ["run", "--mpi", "true"]):
        assert "built without MPI" in shell(command, *words, env=env, status=2).stderr
    shell(command, "run", "true", env=env)
    assert "SUMMA" in shell(command, "explain", 9000, 9000, 9000, "--ranks", 4, "--gflops", 50, env=env).stdout


def explain(cli, m, n, k, ranks, *flags):
    return cli.json("explain", m, n, k, "--ranks", ranks, "--gflops", 50, *flags)


def test_summa_moves_the_textbooks_volume(cli):
    plan = explain(cli, 16384, 16384, 16384, 16, "--grid", "4x4")
    assert plan["plan"]["grid"] == [4, 4, 1]
    assert plan["most_bytes"] == 2 * 8 * 16384 * 4096 * 3 / 4
    assert plan["total_bytes"] == 16 * plan["most_bytes"]
    assert plan["least_bytes"] == pytest.approx(8 * 3 * 16384**2 * (16 ** (-2 / 3) - 1 / 16))


def test_a_long_k_is_split_and_its_slabs_stay_where_they_are(cli):
    plan = explain(cli, 512, 512, 1 << 24, 8)
    assert plan["plan"]["grid"] == [1, 1, 8]
    assert plan["plan"]["block"][2] % 256 == 0
    assert plan["total_bytes"] < plan["share_bytes"] / 4


def test_less_memory_costs_volume(cli):
    roomy, tight = (explain(cli, 30000, 30000, 30000, 16, "--memory", mib) for mib in (4096, 16))
    assert tight["buffer_bytes"] <= 16 << 20 < roomy["buffer_bytes"]
    assert tight["total_bytes"] > roomy["total_bytes"]


@pytest.mark.parametrize("ranks", [1, 99991, 100000])
@pytest.mark.parametrize("shape", [(1, 1, 1), (2**31 - 1,) * 3, (300, 300, 2**31 - 1)])
def test_any_count_of_ranks_gets_a_plan_within_its_memory(cli, shape, ranks):
    plan = explain(cli, *shape, ranks)
    assert np.prod(plan["plan"]["grid"]) <= ranks
    assert plan["buffer_bytes"] <= plan["limit_bytes"] <= plan["share_bytes"] / 4 + (32 << 20)
    assert plan["predicted_seconds"] >= 2 * np.prod(shape, dtype=float) / ranks / 50e9


@pytest.mark.parametrize("flags", ["--ranks 0", "--ranks 100001", "--ranks 4 --grid 3x2", "--grid 2x2"])
def test_explain_refuses_a_bad_cluster(cli, flags):
    assert "--ranks" in cli("explain", 9, 9, 9, *flags.split(), status=2).stderr


def test_the_manuals_table_of_volumes_is_what_the_planner_computes(cli):
    manual = (Path(__file__).parents[2] / "docs" / "internals" / "mpi.md").read_text()
    rows = re.findall(r"^\| (\d+) x (\d+) x (\d+) \| (\d+) \|(.*)\|$", manual, re.MULTILINE)
    assert len(rows) >= 12
    for *job, cells in rows:
        plan = explain(cli, *job)
        most, least, share = (plan[f"{name}_bytes"] / 2**20 for name in ("most", "least", "share"))
        grid = " x ".join(map(str, plan["plan"]["grid"]))
        assert cells == f" {grid} | {most:.0f} | {least:.0f} | {most / least:.1f} | {share:.0f} "
