"""Each operator that tilemul takes, against PyTorch's own in float64."""

import re
from contextlib import nullcontext

import pytest
import torch
from torch.nn import functional as nn

import tilemul.torch

attend = nn.scaled_dot_product_attention
PADDING = torch.arange(270) >= 9
CHANNELS_LAST = torch.channels_last


def train_batch_norm(x, gains, biases):
    means, variances = torch.zeros_like(gains).detach(), torch.ones_like(gains).detach()
    return nn.batch_norm(x, means, variances, gains, biases, training=True) + (means + variances)[:, None]


# A function, and the shapes of its operands. The first axis of the first operand and of the result is the batch.
CASES = {
    "linear": (nn.linear, (5, 7, 304), (33, 304), (33,)),
    "linear of a slice": (lambda x, w, b: nn.linear(x[:, -2:], w, b), (5, 3, 48), (33, 48), (33,)),
    "mm": (torch.mm, (19, 300), (300, 21)),
    "addmm": (lambda a, b, c: torch.addmm(c, a, b, beta=0.5, alpha=2), (19, 300), (300, 21), (1, 21)),
    "matmul of a slice": (lambda a, b: a[:, :2] @ b, (5, 3, 300), (300, 21)),
    "bmm": (lambda a: a @ a.mT, (5, 9, 300)),
    "baddbmm": (lambda a, c: torch.baddbmm(c, a, a.mT, alpha=0.25), (5, 9, 30), (9,)),
    "mv": (torch.mv, (19, 300), (300,)),
    "addmv": (lambda a, x, c: torch.addmv(c, a, x), (19, 300), (300,), (1,)),
    "dot": (lambda a, x: torch.stack([row @ x for row in a]), (3, 300), (300,)),
    "conv1d": (lambda x, w, b: nn.conv1d(x, w, b, 2, 3, 2), (3, 4, 31), (6, 4, 3), (6,)),
    "conv2d": (lambda x, w, b: nn.conv2d(x, w, b, (2, 1), (1, 2), groups=2), (3, 4, 9, 8), (6, 2, 3, 2), (6,)),
    "conv2d 1x1": (nn.conv2d, (3, 20, 5, 4), (6, 20, 1, 1)),
    "conv2d channels last": (lambda x, w: nn.conv2d(x.to(memory_format=CHANNELS_LAST), w), (3, 4, 6, 5), (6, 4, 3, 3)),
    "conv2d depthwise": (lambda x, w: nn.conv2d(x, w, padding="same", groups=16), (3, 16, 6, 5), (16, 1, 3, 3)),
    "conv transposed": (lambda x, w, b: nn.conv_transpose2d(x, w, b, 2, 1, 1, 2), (3, 4, 5, 6), (4, 3, 3, 2), (6,)),
    "conv1d transposed": (lambda x, w: nn.conv_transpose1d(x, w, stride=3), (3, 4, 5), (4, 3, 4)),
    "attention": (lambda x: attend(x, x.flip(2), x.flip(3), is_causal=True), (3, 2, 270, 16)),
    "attention in groups": (
        lambda x: attend(x[:, :, :3], x[:, :2], x[:, 2:], PADDING[None], scale=0.1, enable_gqa=True),
        (3, 4, 270, 8),
    ),
    "attention with a learnt mask": (lambda x, mask: attend(x, x.flip(2), x.flip(3), mask), (3, 2, 9, 8), (2, 9, 9)),
    "softmax": (lambda x: x.softmax(-1) + x.softmax(1), (5, 7, 37)),
    "log_softmax": (lambda x: x.log_softmax(-1) + x.log_softmax(1), (5, 7, 37)),
    "layer_norm": (lambda x, g, b: nn.layer_norm(x, (37,), g, b), (5, 7, 37), (37,), (37,)),
    "layer_norm of two axes": (lambda x, g: nn.layer_norm(x.mT, (37, 7), g), (5, 7, 37), (37, 7)),
    "rms_norm": (lambda x, g: nn.rms_norm(x, (37,), g, 1e-6), (5, 7, 37), (37,)),
    "group_norm": (lambda x, g, b: nn.group_norm(x, 2, g, b), (5, 6, 37), (6,), (6,)),
    "batch_norm": (lambda x, g, m: nn.batch_norm(x, m.detach(), m.detach().abs() + 1, g, g), (5, 6, 37), (6,), (6,)),
    "weight_norm": (lambda x, v, g: x * torch._weight_norm(v, g, 1), (5, 6, 37), (6, 37), (1, 37)),
    "batch_norm of a transpose": (lambda x: nn.batch_norm(x.mT, x.new_zeros(6), x.new_ones(6)), (5, 37, 6)),
    "group_norm of a transpose": (lambda x: nn.group_norm(x.mT, 2), (5, 37, 6)),
    "instance_norm": (nn.instance_norm, (5, 6, 37)),
    "sum": (lambda x: x.sum((1, -1)) + x.sum(-1)[:, 0] + x.sum(1, True)[:, 0, 0], (5, 70, 37)),
    "mean": (lambda x: x.mean(-1, True) + x.mean((1, 2))[:, None, None], (5, 7, 37)),
    "norms": (lambda x: nn.normalize(x) + nn.normalize(x, 1, -1), (5, 7, 37)),
    "var": (lambda x: x.var(1) + x.std(1, correction=0) + sum(torch.var_mean(x, 1)), (5, 37, 3)),
    "in place": (lambda x: nn.silu(x * 2, inplace=True) + (x * 2).tanh_() + nn.elu(x * 2, inplace=True), (5, 37)),
    "gelu of a slice": (lambda x: nn.gelu(x[:, ::2], approximate="tanh"), (5, 74)),
    "powers": (lambda x: (x.abs() + 1) ** 1.7 + 3**x + (x * x + 1).rsqrt() + (x * x + 1).log(), (5, 37)),
    "interpolate": (lambda x: nn.interpolate(x, size=(9, 11), mode="bicubic"), (3, 2, 5, 5)),
    **{f.__name__: (f, (5, 38)) for f in (nn.gelu, nn.silu, nn.glu, nn.mish, nn.softplus, torch.sigmoid)},
    **{f.__name__: (f, (5, 37)) for f in (torch.exp, torch.tanh, torch.erf, torch.sin, torch.cos)},
}
UNBATCHED = {
    "batch_norm in training": (train_batch_norm, (5, 6, 37), (6,), (6,)),
    "mean of all": (torch.mean, (50, 999)),
}


def with_gradients(function, operands):
    operands = [operand.clone().requires_grad_() for operand in operands]
    y = function(*operands)
    weights = (torch.arange(y.numel()) % 7 - 2).reshape(y.shape).to(y.dtype)
    return y, *torch.autograd.grad(y, operands, weights, materialize_grads=True)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16], ids=str)
@pytest.mark.parametrize("name", CASES | UNBATCHED)
def test_an_operator_and_its_gradients_are_as_near_to_float64_as_pytorchs_and_hold_their_bits(name, dtype):
    function, *shapes = (CASES | UNBATCHED)[name]
    operands = [torch.randn(shape).to(dtype) for shape in shapes]
    exact = with_gradients(function, [operand.double() for operand in operands])
    stock = with_gradients(function, operands)
    with tilemul.torch.enable():
        ours = with_gradients(function, operands)
        with tilemul.torch.report() as left:
            assert torch.equal(function(*operands), ours[0]) or "learnt" in name
        assert not left
        torch.set_num_threads(3)
        assert all(map(torch.equal, with_gradients(function, operands), ours))
        if name in CASES:
            assert torch.equal(function(operands[0][1:2], *operands[1:]), function(*operands)[1:2])
    assert ours[0].is_contiguous() == stock[0].is_contiguous()
    for one, theirs, truth in zip(ours, stock, exact, strict=True):
        assert (one.shape, one.dtype) == (theirs.shape, theirs.dtype)
        assert (one - truth).norm() <= 1.5 * (theirs - truth).norm() + 4 * torch.finfo(dtype).eps * truth.norm()


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
@pytest.mark.parametrize("hidden", [-torch.inf, -1e9])
def test_attention_made_of_bmm_and_softmax_keeps_its_bits_under_padding(enabled, dtype, hidden):
    def by_hand(q, k, v, mask):
        return (q @ k.mT / 4 + mask).softmax(-1) @ v

    q, k, v = torch.randn(3, 2, 2, 400, 16).to(dtype)
    mask = torch.zeros(400, dtype=dtype).masked_fill((torch.arange(400) < 13) | (torch.arange(400) >= 390), hidden)
    alone = by_hand(q[:1, :, :5], k[:1, :, 13:390], v[:1, :, 13:390], 0)
    assert torch.equal(by_hand(q, k, v, mask)[:1, :, :5], alone)
    assert torch.equal(by_hand(q[0, 0, :5], k[0, 0], v[0, 0], mask), alone[0, 0]) or dtype is torch.bfloat16
    v[0, 0, 0, 0] = torch.nan  # it is a product all the same
    assert by_hand(q, k, v, mask)[0, 0, :, 0].isnan().all()


def ones(*shape, dtype=torch.float32):
    return torch.ones(shape, dtype=dtype)


@pytest.mark.parametrize(
    "call",
    [
        lambda: ones(2, 3) @ ones(4, 2),
        lambda: ones(2, 3) @ ones(3, 2, dtype=torch.bfloat16),
        lambda: torch.addmm(ones(5), ones(2, 3), ones(3, 2)),
        lambda: torch.mm(ones(2, 3), ones(3, 2), out=ones(2, 2, dtype=torch.int32)),
        lambda: nn.linear(ones(2, 3), ones(2, 4)),
        lambda: nn.linear(ones(40, 3), ones(2, 4)),
        lambda: nn.conv2d(ones(1, 2, 2, 2), ones(1, 2, 3, 3)),
        lambda: nn.conv2d(ones(1, 3, 4, 4), ones(1, 2, 1, 1)),
        lambda: nn.conv2d(ones(1, 2, 4, 4), ones(1, 2, 3, 3), ones(2)),
        lambda: nn.conv2d(ones(1, 2, 4, 4), ones(1, 2, 3, 3), stride=0),
        lambda: nn.layer_norm(ones(2, 3), (4,)),
        lambda: ones(2, 3).sum(2),
        lambda: ones(2, 3).sum((1, -1)),
        lambda: ones(2, 3).softmax(2),
        lambda: ones(2, 3).view(3, 2).t().expand(2, 2, 3).tanh_(),
        lambda: nn.gelu(ones(3), approximate="fast"),
        lambda: ones(3, dtype=torch.int64).pow_(0.5),
    ],
)
def test_a_bad_call_gets_pytorchs_own_error(call):
    with pytest.raises((RuntimeError, IndexError)) as theirs:
        call()
    with tilemul.torch.enable(), pytest.raises(theirs.type, match=re.escape(str(theirs.value)[:40])):
        call()


@pytest.mark.parametrize(
    "call",
    [
        lambda: ones(0, 3) @ ones(3, 2),
        lambda: ones(2, 0) @ ones(0, 2),
        lambda: nn.linear(ones(2, 4, 0), ones(3, 0), ones(3)),
        lambda: nn.linear(ones(2, 0, 3), ones(4, 3)),
        lambda: nn.linear(ones(3), ones(4, 3), ones(1)),
        lambda: nn.linear(ones(2, 3), ones(3)),
        lambda: nn.linear(ones(2, 3), torch._neg_view(ones(4, 3))),
        lambda: nn.linear(ones(2, 3).to_sparse(), ones(4, 3)),
        lambda: nn.linear(ones(2, 3, dtype=torch.int64), ones(4, 3, dtype=torch.int64)),
        lambda: torch.addmm(ones(2) * torch.nan, ones(2, 3), ones(3, 2), beta=0),
        lambda: torch.mm(ones(2, 3), ones(3, 2), out=ones(0)),
        lambda: ones(2, 3, dtype=torch.complex64).mul(1j).conj() @ ones(3, 2, dtype=torch.complex64),
        lambda: ones(0, 3).sum(0),
        lambda: ones(3, 0).mean(-1),
        lambda: ones(0, 3).softmax(-1),
        lambda: ones().sum(),
        lambda: 1j ** ones(2),
        lambda: torch.tensor([2.0**70, -(2.0**70)]).std(correction=0),
        lambda: nn.linear(ones(2, 3, 4, dtype=torch.bfloat16)[:, :2], ones(4, 4, dtype=torch.bfloat16), ones(4)),
        lambda: ones().exp().log().round(),
        lambda: ones(2, 3, dtype=torch.bool).sum(),
        lambda: ones(2, 3).sum(dtype=torch.float64),
        lambda: (ones(2, 3) * -torch.inf).softmax(-1),
        lambda: torch.tensor([torch.nan, 1]).softmax(0),
        lambda: attend(*ones(3, 1, 1, 2, 4), torch.tensor([[False, False], [True, False]])),
        lambda: nn.conv2d(ones(0, 2, 4, 4), ones(1, 2, 3, 3)),
        lambda: nn.conv3d(ones(1, 2, 4, 4, 4), ones(1, 2, 3, 3, 3)),
        lambda: nn.layer_norm(ones(0, 3), (3,)),
    ],
)
@pytest.mark.parametrize("mode", [nullcontext, torch.inference_mode])
def test_an_odd_call_gets_pytorchs_result(call, mode):
    expected = call()
    with tilemul.torch.enable(), mode():
        torch.testing.assert_close(call(), expected, rtol=0, atol=0, equal_nan=True)
