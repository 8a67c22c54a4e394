import pytest


def test_a_square_is_bound_by_arithmetic_and_a_single_column_by_memory(cli):
    square = cli.json("explain", 400, 400, 400, "--type", "s", "--threads", 1)
    assert (square["type"], square["bound"], square["plan"]["threads"]) == ("float32", "compute", 1)
    assert square["predicted_seconds"] >= square["compute_seconds"] > 0
    assert 1e9 * square["gflops"] * square["measured_seconds"] == pytest.approx(2 * 400**3)
    assert cli.json("explain", 3000, 1, 3000)["bound"] == "memory"


def test_text_shows_the_plan_and_both_times(cli):
    text = cli("explain", 30, 20, 10, "--type", "complex128", "--trans", "CN", "--row-major", "--update").stdout
    assert "30 x 20 x 10, complex128, CN, row-major" in text
    topics = [line.split()[0] for line in text.splitlines() if line]
    assert topics == ["product", "kernel", "path", "packs", "threads", "roofline", "bound", "predicted", "measured"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("4 4", "K is required"),
        ("4 0 4", "N: Value 0"),
        ("4 4 four", "four"),
        ("4 4 4 --type half", "float32"),
        ("4 4 4 --trans X", "NN"),
        ("2000000000 2000000000 2000000000", "not enough memory"),
    ],
)
def test_refuses_bad_arguments(cli, arguments, message):
    assert message in cli("explain", *arguments.split(), status=2).stderr
