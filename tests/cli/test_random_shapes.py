from pathlib import Path

SCRIPT = Path(__file__).parents[2] / "bench" / "random_shapes.py"


def test_bench_takes_every_shape_that_a_seed_gives(cli, shell, tmp_path):
    def shapes(seed):
        return shell("/usr/bin/python3", SCRIPT, "--count", 200, "--longest", 40, "--seed", seed).stdout

    file = tmp_path / "shapes.txt"
    file.write_text(shapes(1))
    assert shapes(1) == file.read_text() != shapes(2)
    listed = [line.split() for line in cli("bench", "--shapes", file, "--list").stdout.splitlines()]
    assert len(listed) == 200
    assert len({words[1][1:] for words in listed}) == 10
    assert {int(side) for words in listed for side in words[3:]} <= set(range(1, 41))
