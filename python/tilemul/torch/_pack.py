"""Swapping the weights of a model's layers for packed ones, and back."""

from collections.abc import Collection
from typing import TypeVar

import torch
from torch import nn

from tilemul import _arrays, _weights
from tilemul._arrays import Arithmetic
from tilemul._weights import QUANTISED, WEIGHT_TYPES
from tilemul.torch._kernels import FLOATS
from tilemul.torch._packed import PackedWeight, Storage
from tilemul.torch._recipe import Recipe

Model = TypeVar("Model", bound=nn.Module)
Place = tuple[nn.Module, str]

_GROUP_SIZES = {"int8": 128, "uint8": 128, "int4": 32, "uint4": 32}


def pack(
    model: Model,
    dtype: str | torch.dtype | None = None,
    *,
    group_size: int | None = None,
    arithmetic: Arithmetic | None = None,
    reduce_range: bool = True,
    skip: Collection[str] = (),
) -> Model:
    """Pack the weights of the model's linear layers and convolutions, in place and one at a time. Return the model.

    Args:
        model: Any module on the CPU. An embedding that shares a layer's weight goes on sharing it.
        dtype: float32, float16, bfloat16, int8, uint8, int4 or uint4; by default that of each weight. It says how
            weights are stored. The model's inputs and outputs keep their type.
        group_size: How many inputs share a scale: 32, 64, 128 or 256, or 0 for all. By default 128 for 8 bits, and 32
            for 4.
        arithmetic: As in tilemul.linear. By default int8_activations for integers, and native for floats.
        reduce_range: int8 weights take only the values from -63 to 63, which AVX2 multiplies a third faster.
        skip: Names of modules, such as "lm_head", that stay as they are with all that they contain.

    Raises:
        TypeError: An element type does not fit.
        ValueError: An argument or a weight does not fit. The model is then unchanged.
    """
    name = None if dtype is None else str(dtype).removeprefix("torch.")
    if name is not None and name not in WEIGHT_TYPES:
        raise TypeError(f"pack: dtype is {dtype!r}, but must be {_arrays.listed(WEIGHT_TYPES)}")
    recipe = Recipe(
        name or "float32",
        _GROUP_SIZES.get(str(name), 0) if group_size is None else _arrays.integer("pack", "group_size", group_size, 0),
        arithmetic or ("int8_activations" if name in QUANTISED else "native"),
        bool(reduce_range),
    )
    recipe.arithmetic_for(_weights.pack([[0.0, 0.0]], name, group_size=recipe.group_size))  # checks it

    places = _places(model)
    for layer in _layers(model, [skip] if isinstance(skip, str) else skip, name):
        weight = layer.get_parameter("weight")
        groups, is_transposed = getattr(layer, "groups", 1), _is_conv1d_of_gpt2(layer)
        own = recipe
        # Filters in groups have so few inputs each that integers would only slow them.
        if name is None or (name in QUANTISED and groups > 1):
            own = recipe._replace(dtype=str(weight.dtype).removeprefix("torch."), group_size=0)
        weights = own.pack(weight.unpack() if isinstance(weight, PackedWeight) else weight, is_transposed, groups)
        _replace(places.pop(id(weight)), PackedWeight(Storage(weights, own), weight.shape, weight.dtype, is_transposed))
    # A checkpoint that is mapped into memory stays there, old weights and all, while any tensor still lies in it.
    for tensor in (*model.parameters(), *model.buffers()):
        is_plain = type(tensor) in (nn.Parameter, torch.Tensor) and tensor.is_cpu and tensor.layout == torch.strided
        if is_plain and not tensor.untyped_storage().resizable() and not tensor.is_inference():
            tensor.data = tensor.data.clone()
    return model


def unpack(model: Model) -> Model:
    """Make ordinary, trainable parameters of the values that the packed weights stand for. Return the model."""
    for places in _places(model).values():
        weight = places[0][0].get_parameter(places[0][1])
        if isinstance(weight, PackedWeight):
            _replace(places, weight.unpack())
    return model


def _places(model: nn.Module) -> dict[int, list[Place]]:
    """Where each parameter is held, by its id, so that it is freed as soon as it is replaced."""
    places: dict[int, list[Place]] = {}
    for module in model.modules():
        for name, parameter in module.named_parameters(recurse=False, remove_duplicate=False):
            places.setdefault(id(parameter), []).append((module, name))
    return places


def _replace(places: list[Place], values: torch.Tensor) -> None:
    parameter = nn.Parameter(values, requires_grad=not isinstance(values, PackedWeight))
    for module, name in places:
        setattr(module, name, parameter)


def _is_conv1d_of_gpt2(module: nn.Module) -> bool:
    """transformers has this name for a linear layer whose weight is (inputs, outputs)."""
    return type(module).__name__ == "Conv1D" and type(module).__module__.startswith("transformers.")


def _layers(model: nn.Module, skip: Collection[str], dtype: str | None) -> list[nn.Module]:
    """One layer for each weight that is to be packed, all of which are checked."""
    modules = dict(model.named_modules(remove_duplicate=False))
    if unknown := [name for name in skip if name not in modules]:
        raise ValueError(f"pack: skip names {unknown[0]!r}, which is no module of the model")
    seen = {id(parameter) for name in skip for parameter in modules[name].parameters()}
    layers = []
    for name, module in modules.items():
        weight = dict(module.named_parameters(recurse=False)).get("weight")
        is_layer = isinstance(module, nn.Linear | nn.Conv1d | nn.Conv2d) or _is_conv1d_of_gpt2(module)
        if is_layer and weight is not None and id(weight) not in seen:
            _check(f"{name}.weight".lstrip("."), weight, dtype)
            seen.add(id(weight))
            layers.append(module)
    return layers


def _check(name: str, weight: torch.Tensor, dtype: str | None) -> None:
    if type(weight) not in (nn.Parameter, PackedWeight) or weight.layout != torch.strided:
        raise TypeError(
            f"pack: {name} is a {type(weight).__name__} in the layout {weight.layout}, and not plain and dense"
        )
    if weight.dtype not in FLOATS:
        raise TypeError(f"pack: {name} is {weight.dtype}, but must be {_arrays.listed(_arrays.FLOATS)}")
    if not weight.is_cpu:
        raise ValueError(f"pack: {name} is on the device {weight.device}, but must be on the CPU")
    if dtype not in (None, "float32") and weight.numel() > 0:
        limit = 2.0**127 if dtype in QUANTISED else torch.finfo(getattr(torch, str(dtype))).max
        for extreme in map(float, torch.aminmax(weight.detach())):
            if not abs(extreme) <= limit:
                raise ValueError(f"pack: {name} holds {extreme}, which is out of range for {dtype} weights")
