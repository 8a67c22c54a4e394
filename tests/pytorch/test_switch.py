"""enable and disable, and how they live with the rest of PyTorch."""

import os
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import Mock

import pytest
import torch
from torch.nn import functional as nn

import tilemul
import tilemul.torch
from tilemul.torch._kernels import native


def product_is_ours():
    a, b = torch.randn(2, 1000), torch.randn(1000, 50)
    return torch.equal(a @ b, torch.from_numpy(tilemul.matmul(a, b, threads=1)))


def test_it_is_a_call_and_a_context_manager_and_says_nothing(capfd):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        with tilemul.torch.enable():
            assert product_is_ours()
            with tilemul.torch.enable(arithmetic="portable"):
                pass
            assert ThreadPoolExecutor(1).submit(product_is_ours).result()
    assert not product_is_ours()
    assert torch.backends.mha.get_fastpath_enabled()
    with pytest.raises(ValueError, match="enable: arithmetic is 'fast'"):
        tilemul.torch.enable(arithmetic="fast")
    assert not product_is_ours()
    assert capfd.readouterr() == ("", "")


def test_the_report_names_what_falls_through(enabled):
    x = torch.rand(4, 4)
    with tilemul.torch.report() as left, torch.inference_mode():
        nn.linear(x, x).relu().lgamma().lgamma().double().softmax(0).long().prod()
    assert left == {"aten::lgamma (float32)": 2, "aten::_softmax (float64)": 1}
    assert str(left).splitlines()[1] == "       2  aten::lgamma (float32)"
    tilemul.torch.disable()
    with tilemul.torch.report() as left:
        (x @ x).sum()
    assert left == {"aten::mm (float32)": 1, "aten::sum (float32)": 1}


def test_compiled_code_and_fused_layers_have_the_eager_bits(enabled):
    layer = torch.nn.TransformerEncoderLayer(32, 4, 64, batch_first=True, activation="gelu").eval()
    x = torch.randn(3, 9, 32)
    with torch.no_grad(), tilemul.torch.report() as left:
        expected = layer(x)
    assert not left
    with torch.no_grad():
        assert torch.equal(torch.compile(layer)(x[1:2]), expected[1:2])


def test_transforms_and_tracers_see_the_operators():
    x, w = torch.randn(3, 5, 16), torch.randn(4, 16)

    def layer(x):
        return nn.gelu(nn.linear(x, w)).softmax(-1)

    def run():
        with torch.autograd.forward_ad.dual_level():
            tangent = torch.autograd.forward_ad.unpack_dual(layer(torch.autograd.forward_ad.make_dual(x, x))).tangent
        hessian = torch.autograd.functional.hessian(lambda row: layer(row)[0], x[0, 0])
        traced = torch.fx.experimental.proxy_tensor.make_fx(layer)(torch.zeros_like(x))(x)
        with torch.autocast("cpu"):
            narrow = nn.linear(x, w)
        return tangent, hessian, traced, torch.vmap(layer)(x), torch.func.jacrev(layer)(x[0, 0]), narrow

    expected = run()
    with tilemul.torch.enable():
        torch.testing.assert_close(run(), expected)


@pytest.mark.parametrize("optimiser", [torch.optim.AdamW, lambda weights: torch.optim.SGD(weights, 0.01, 0.9)])
def test_training_ends_with_the_same_weights_on_any_threads(enabled, optimiser):
    def train(threads):
        torch.set_num_threads(threads)
        torch.manual_seed(1)
        layers = torch.nn
        model = layers.Sequential(
            *(layers.Conv2d(3, 24, 3), layers.BatchNorm2d(24), layers.SiLU(), layers.MaxPool2d(2), layers.Flatten(2)),
            layers.TransformerEncoderLayer(81, 3, 500, 0, "gelu", batch_first=True),
            layers.TransformerEncoderLayer(81, 3, 50, 0.1, batch_first=True),
            *(layers.Flatten(), layers.Linear(24 * 81, 10)),
        )
        steps = optimiser(model.parameters())
        x, labels, losses = torch.rand(17, 3, 20, 20), torch.arange(17) % 10, []
        for _ in range(4):
            steps.zero_grad()
            losses.append(nn.cross_entropy(model(x), labels))
            losses[-1].backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
            steps.step()
        assert losses[-1] < losses[0]
        return torch.cat([weight.flatten() for weight in model.state_dict().values()])

    assert torch.equal(train(1), train(2))
    assert torch.equal(train(1), train(3))
    tilemul.torch.disable()
    assert not torch.equal(train(1), train(2))


@pytest.mark.parametrize("threads", [1, 3])
def test_it_runs_on_pytorchs_threads_and_on_as_many_as_were_set(enabled, threads, monkeypatch):
    torch.set_num_threads(threads)
    a = torch.ones(700, 700) + 1  # PyTorch starts its team
    before = set(Path("/proc/self/task").iterdir())
    monkeypatch.setattr(native, "multiply", multiply := Mock(wraps=native.multiply))
    assert (a @ a == 2800).all()
    assert multiply.call_args.args[3] == threads
    assert set(Path("/proc/self/task").iterdir()) <= before


def test_a_forked_child_can_multiply(enabled):
    a = torch.randn(300, 300)
    expected = (a @ a).numpy()
    with warnings.catch_warnings(action="ignore"):  # of the threads
        child = os.fork()
    if child == 0:
        os._exit(int(((a @ a).numpy() != expected).any()))
    assert os.waitpid(child, 0)[1] == 0


def test_tilemul_alone_does_not_import_pytorch(shell):
    shell(sys.executable, "-c", "import sys, tilemul; assert 'torch' not in sys.modules")
