"""The examples of the manual that need PyTorch."""

import doctest
import re
from pathlib import Path

import torch

import tilemul.torch

ROOT = Path(__file__).parents[2]


def blocks(page, language):
    return re.findall(rf"tests/pytorch runs it -->\n```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def test_the_page():
    session = doctest.DocTestParser().get_doctest("".join(blocks("docs/pytorch.md", "pycon")), {}, "page", None, 0)
    result = doctest.DocTestRunner(verbose=False).run(session)
    assert (result.attempted > 0, result.failed) == (True, 0)


def test_the_readme():
    (lines,) = blocks("README.md", "python")
    model = torch.nn.Linear(8, 8)
    exec(lines, {"model": model})
    assert isinstance(model.weight, tilemul.torch.PackedWeight)
