"""Models with packed weights."""

import copy
import io
import pickle
import weakref
from multiprocessing.reduction import ForkingPickler
from pathlib import Path

import pytest
import torch
from torch import nn
from transformers.pytorch_utils import Conv1D

import tilemul
import tilemul.torch
from tilemul.torch import PackedWeight, pack

TYPES = ["float32", "bfloat16", "int8", "uint8", "int4"]


class Model(nn.Module):
    """Every kind of layer, and an embedding that is tied to the last."""

    def __init__(self):
        super().__init__()
        self.embed, self.head = nn.Embedding(50, 160), nn.Linear(160, 50, bias=False)
        self.embed.weight = self.head.weight
        self.inner = nn.Sequential(nn.Linear(160, 24), nn.GELU(), Conv1D(160, 24))
        self.line, self.image = nn.Conv1d(7, 7, 3, padding=1, groups=7), nn.Conv2d(1, 1, 3, padding=1)

    def forward(self, ids):
        x = self.image(self.line(self.inner(self.embed(ids)))[:, None])[:, 0]
        return self.head(x[:, -2:])


IDS = torch.arange(21).reshape(3, 7)


@pytest.fixture
def model(enabled):
    return Model()


def test_packed_float32_has_the_bits_of_the_model(model):
    expected = model(IDS)
    old = weakref.ref(model.head.weight)
    expected = expected.detach()
    assert pack(model) is model
    assert old() is None
    assert model.embed.weight is model.head.weight
    assert all(isinstance(weight, PackedWeight) for name, weight in model.named_parameters() if "weight" in name)
    assert torch.equal(model(IDS), expected)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("outer", [torch.float32, torch.bfloat16])
def test_a_packed_model_is_near_and_has_one_result_in_any_mode_and_batch(model, dtype, outer, monkeypatch):
    expected = model.to(outer)(IDS).detach()
    pack(model, dtype)
    monkeypatch.delattr(PackedWeight, "unpack")
    y = model(IDS)
    assert y.dtype == outer
    assert (y - expected).norm() <= (0.2 if dtype == "int4" else 0.04) * expected.norm()
    for mode in (torch.no_grad, torch.inference_mode):
        with mode():
            assert torch.equal(model(IDS[1:2]), y[1:2])


def test_gradients_pass_through_packed_layers(model):
    plain = tilemul.torch.unpack(copy.deepcopy(pack(model, "int8", arithmetic="native")))
    for one in (model, plain):
        one(IDS).square().sum().backward()
    assert model.head.weight.grad is None
    assert torch.equal(model.inner[0].bias.grad, plain.inner[0].bias.grad)


def saved(thing, **options):
    torch.save(thing, file := io.BytesIO())
    return torch.load(io.BytesIO(file.getvalue()), **options)


@pytest.mark.parametrize("dtype", TYPES)
def test_packed_weights_survive_pickle_deepcopy_and_state_dict(model, dtype):
    expected = pack(model, dtype)(IDS)
    other = pack(Model(), "int4")
    other.load_state_dict(saved(model.state_dict(), weights_only=True))
    for again in (other, copy.deepcopy(model), pickle.loads(pickle.dumps(model))):
        assert again.head.weight.weights.dtype == dtype
        assert again.embed.weight is again.head.weight
        assert torch.equal(again(IDS), expected)


def test_a_packed_model_goes_to_another_process_by_value():
    layer = pack(nn.Linear(8, 3, bias=False), "int8")
    message = bytes(ForkingPickler.dumps(layer))
    assert b"rebuild_storage" not in message
    assert torch.equal(pickle.loads(message)(torch.ones(8)), layer(torch.ones(8)))


def test_a_state_dict_passes_between_packed_and_plain_models(model):
    twin, plain = copy.deepcopy(pack(model, "int8")), Model()
    expected = twin(IDS)
    model.load_state_dict(plain.state_dict())
    assert torch.equal(model(IDS), pack(copy.deepcopy(plain), "int8")(IDS))
    assert torch.equal(twin(IDS), expected)
    plain.load_state_dict(twin.state_dict())
    assert torch.equal(plain.inner[2].weight, twin.inner[2].weight.unpack())


def test_a_state_dict_of_the_first_format_opens():
    state = torch.load(Path(__file__).with_name("packed_v1.pt"), weights_only=True)
    assert [weight.weights.dtype for weight in state["packed"]] == TYPES
    for weight, y in zip(state["packed"], state["results"], strict=True):
        assert torch.equal(nn.functional.linear(state["x"], weight), y)
    later = state["packed"][0].__reduce_ex__(2)[1][0] | {"format": 2}
    with pytest.raises(ValueError, match="saved in format 2"):
        tilemul.torch.restore(later)


def test_a_packed_weight_is_read_like_any_but_cannot_be_changed(model):
    values = model.head.weight.detach().clone()
    weight = pack(model, skip=["inner"]).head.weight
    assert type(model.inner[0].weight) is nn.Parameter
    assert torch.equal(weight * 2, values * 2)
    for change in (lambda: weight.mul_(2), lambda: weight.data.zero_(), lambda: weight.__setitem__(0, 1)):
        with pytest.raises(RuntimeError, match="a packed weight cannot be changed"):
            change()
    with pytest.raises(IndexError):
        model.embed(torch.tensor([50]))
    with pytest.raises(RuntimeError, match="cannot be multiplied"):
        model.head(torch.ones(2, 3))


@pytest.mark.filterwarnings("ignore:.*jit.trace")
def test_nothing_reaches_for_the_memory_of_a_packed_weight(model):
    values = model.head.weight.detach().clone()
    weight = pack(model).share_memory().head.weight
    assert torch.equal(torch.from_dlpack(weight), values)
    assert weight.tolist() == values.tolist()
    uses = [lambda: setattr(weight, "data", values), weight.untyped_storage, weight.storage]
    if hasattr(torch.jit, "trace"):
        uses.append(lambda: torch.jit.trace(model, IDS))
    for use in uses:
        with pytest.raises(RuntimeError, match=r"call tilemul.torch.unpack\(model\) first"):
            use()
    with torch.inference_mode():
        assert torch.equal(weight[:3], values[:3])
        assert all(isinstance(view, PackedWeight) for view in (weight.T, weight.mT, model.state_dict()["head.weight"]))


def test_a_packed_model_may_change_its_type_and_run_under_autocast(model):
    expected = pack(copy.deepcopy(model).bfloat16())(IDS)
    assert torch.equal(pack(model).bfloat16()(IDS), expected)
    assert model.head.weight.weights.dtype == "bfloat16"
    with torch.autocast("cpu"), torch.no_grad():
        assert model.float().head(torch.ones(160)).dtype == torch.bfloat16


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"dtype": torch.float64}, TypeError, "dtype is torch.float64"),
        ({"dtype": "int8", "group_size": 100}, ValueError, "group_size is 100"),
        ({"dtype": "int8", "arithmetic": "quick"}, ValueError, "arithmetic is 'quick'"),
        ({"skip": ["tail"]}, ValueError, "skip names 'tail'"),
        ({"dtype": "int8"}, ValueError, "image.weight holds nan"),
    ],
)
def test_a_refused_model_is_unchanged(model, options, error, message):
    model.image.weight.data[0, 0, 0, 0] = torch.nan
    with pytest.raises(error, match=message):
        pack(model, **options)
    assert all(type(weight) is nn.Parameter for weight in model.parameters())


def test_tilemuls_own_pack_takes_a_parameter():
    layer = nn.Linear(8, 3)
    assert torch.equal(torch.from_numpy(tilemul.pack(layer.weight).unpack()), layer.weight)
