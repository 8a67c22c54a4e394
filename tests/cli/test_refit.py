import re
from pathlib import Path

import pytest

HEADER = Path(__file__).parents[2] / "src" / "cpu" / "gemm" / "prices.hpp"
VALUE = re.compile(r"(?<== )[\d.e+-]+(?=;)|fitted with .*")


@pytest.fixture
def refit(shell, build):
    return lambda *words, **options: shell(build / "bin" / "refit_prices", *words, **options)


def test_it_reports_both_sets_of_prices_and_rewrites_only_the_numbers(refit, tmp_path):
    header = tmp_path / "prices.hpp"
    header.write_text(HEADER.read_text())
    report = refit("--shapes", 40, "--threads", 2, "--write", header).stdout
    assert len(re.findall(r"prices choose plans \d+\.\d% slower than the best, and mispredict by \d+%", report)) == 2
    assert (header.read_text() != HEADER.read_text()) == ("Wrote" in report) != ("stays as it is" in report)
    assert VALUE.sub("", header.read_text()) == VALUE.sub("", HEADER.read_text())


def test_it_refuses_another_header_and_bad_numbers_before_it_times_anything(refit, tmp_path):
    other = tmp_path / "other.hpp"
    other.write_text("double price = 1;\n")
    assert "declares 1 prices" in refit("--write", other, status=2).stderr
    assert other.read_text() == "double price = 1;\n"
    assert "cannot read" in refit("--write", tmp_path / "missing.hpp", status=2).stderr
    assert "whole number from 8" in refit("--shapes", "3", status=2).stderr
