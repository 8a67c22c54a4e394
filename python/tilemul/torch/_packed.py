"""A tensor whose values live in packed weights. A module that holds one needs no other change."""

import dataclasses
import pickle
from collections.abc import Callable
from multiprocessing.reduction import ForkingPickler
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils._pytree import tree_map_only

from tilemul._weights import QUANTISED, Weights
from tilemul.torch._convolutions import convolve, slide_of
from tilemul.torch._kernels import FLOATS, HAS_TORCHSCRIPT, are_floats, layout_of, native, rows_like, threads
from tilemul.torch._products import linear_by_parts, needs_autograd
from tilemul.torch._recipe import Recipe

aten = torch.ops.aten

_FORMAT = 1  # of what a pickle holds around the state of the Weights; docs/reference/pytorch.md describes it


@dataclasses.dataclass
class Storage:
    """What a weight shares with its aliases. Loading a state_dict replaces the contents."""

    weights: Weights
    recipe: Recipe

    def __post_init__(self) -> None:
        self.arithmetic = self.recipe.arithmetic_for(self.weights)


class PackedWeight(Tensor):
    """A layer's weight after tilemul.torch.pack. Other operators than its layer's see a copy of its values.

    Attributes:
        weights: The tilemul.Weights that hold them.
    """

    __module__ = "tilemul.torch"  # the name in a pickle

    _storage: Storage
    _is_transposed: bool

    def __new__(
        cls, storage: Storage, shape: tuple[int, ...], dtype: torch.dtype, is_transposed: bool
    ) -> "PackedWeight":
        self: PackedWeight = Tensor._make_wrapper_subclass(cls, shape, dtype=dtype, device="cpu")
        torch._C._set_throw_on_mutable_data_ptr(self)  # it has no memory of its own
        self._storage, self._is_transposed = storage, is_transposed
        return self

    @property
    def weights(self) -> Weights:
        return self._storage.weights

    def unpack(self) -> Tensor:
        """Return the values that it stands for, as an ordinary tensor."""
        values = torch.from_numpy(self.weights.unpack())
        return (values.t() if self._is_transposed else values).reshape(self.shape).to(self.dtype).contiguous()

    def __repr__(self, *, tensor_contents: Any = None) -> str:
        return f"PackedWeight(shape={tuple(self.shape)}, dtype={self.dtype}, packed as {self.weights.dtype})"

    def __deepcopy__(self, memo: dict[int, Any]) -> Tensor:
        copy = PackedWeight(dataclasses.replace(self._storage), self.shape, self.dtype, self._is_transposed)
        return _as_parameter(copy) if isinstance(self, torch.nn.Parameter) else copy

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        """As tensors and plain values, which torch.load takes under weights_only."""
        state = {"format": _FORMAT, "shape": tuple(self.shape), "dtype": self.dtype, "transposed": self._is_transposed}
        state |= {"recipe": self._storage.recipe._asdict(), "parameter": isinstance(self, torch.nn.Parameter)}
        return restore, (state | {"weights": tree_map_only(np.ndarray, torch.from_numpy, self.weights.__getstate__())},)

    @classmethod
    def __torch_function__(cls, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        with torch._C.DisableTorchFunctionSubclass():
            if HAS_TORCHSCRIPT and torch._C._is_tracing():
                raise _needs_unpacking("traced")
            if function is torch.nn.functional.linear:
                return _linear(*args, **(kwargs or {}))
            if function == Tensor.data.__set__:
                return _set_data(*args)
            if function in _METHODS and isinstance(args[0], cls):
                return _METHODS[function](*args, **(kwargs or {}))
            return function(*args, **(kwargs or {}))

    @classmethod
    def __torch_dispatch__(cls, operator: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if operator.is_view and torch.is_inference_mode_enabled() and not args[0].is_inference():
            with torch.inference_mode(False), torch.no_grad():  # a view must be of the same kind as its base
                return cls.__torch_dispatch__(operator, types, args, kwargs)
        if operator in _OPERATORS and (result := _OPERATORS[operator](*args, **kwargs)) is not None:
            return result
        if (result := operator.decompose(*args, **kwargs)) is not NotImplemented:
            return result
        parameters = operator._schema.arguments
        given = dict(zip((parameter.name for parameter in parameters), args, strict=False)) | kwargs
        for parameter in parameters:
            if parameter.alias_info is not None and parameter.alias_info.is_write:
                tree_map_only(cls, _refusal(f"changed by {operator}"), given.get(parameter.name))
        args, kwargs = tree_map_only(cls, cls.unpack, (args, kwargs))
        return operator(*args, **kwargs)


def restore(state: dict[str, Any]) -> Tensor:
    """Make a PackedWeight from what a pickle holds."""
    if state.get("format") != _FORMAT:
        raise ValueError(f"this weight was saved in format {state.get('format')!r}, but tilemul reads format {_FORMAT}")
    weights = Weights.__new__(Weights)
    weights.__setstate__(tree_map_only(Tensor, lambda tensor: tensor.numpy(force=True), state["weights"]))
    weight = PackedWeight(
        Storage(weights, Recipe(**state["recipe"])), state["shape"], state["dtype"], state["transposed"]
    )
    return _as_parameter(weight) if state["parameter"] else weight


restore.__module__ = "tilemul.torch"
torch.serialization.add_safe_globals([restore])
# For another process, PyTorch would share the memory of the state's tensors, which are gone before that process starts.
ForkingPickler.register(PackedWeight, lambda weight: (pickle.loads, (pickle.dumps(weight),)))


def _as_parameter(weight: PackedWeight) -> Tensor:
    return torch.nn.Parameter(weight, requires_grad=False)


def _needs_unpacking(use: str) -> RuntimeError:
    return RuntimeError(f"a packed weight cannot be {use}; call tilemul.torch.unpack(model) first")


def _refusal(use: str) -> Callable[..., None]:
    def refuse(*args: Any) -> None:
        raise _needs_unpacking(use)

    return refuse


def _layer(x: Tensor, w: Tensor, bias: Tensor | None, is_transposed: bool) -> Tensor | None:
    """None unless w is the packed weight of a linear layer, which lies as that says."""
    if type(w) is not PackedWeight or w._is_transposed is not is_transposed or not are_floats(x, w, bias):
        return None
    storage = w._storage
    shape = storage.weights.shape
    if len(shape) != 2 or x.ndim == 0 or x.size(-1) != shape[1] or (bias is not None and bias.shape != shape[:1]):
        return None
    if not _is_plain(x) or not (bias is None or _is_plain(bias)):
        return None
    y = rows_like(x, shape[0], x.dtype)
    native.linear(x.contiguous(), 0, storage.weights._packed, bias, 0, None, y, threads(), storage.arithmetic)
    return y


def _is_plain(x: Tensor) -> bool:
    """Tell whether the memory of a tensor holds its values, and nothing watches it."""
    return torch._C._dispatch_keys(x).raw_repr() in _PLAIN


with torch.inference_mode(False):
    _PLAIN = {torch._C._dispatch_keys(torch.empty(0, device="cpu")).raw_repr()}
with torch.inference_mode():
    _PLAIN.add(torch._C._dispatch_keys(torch.empty(0, device="cpu")).raw_repr())


def _linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """Past the dispatcher, unless it has work to do."""
    is_watched = torch.is_autocast_enabled("cpu") or torch._C._len_torch_dispatch_stack()
    y = None if is_watched or needs_autograd(input, weight, bias) else _layer(input, weight, bias, False)
    return linear_by_parts(input, weight, bias) if y is None else y


def _addmm(bias: Tensor, x: Tensor, w: Tensor, *, beta: float = 1, alpha: float = 1) -> Tensor | None:
    return _layer(x, w, bias, True) if alpha == beta == 1 and x.ndim == 2 else None


def _convolution(x: Tensor, w: Tensor, bias: Tensor | None, *how: Any) -> Tensor | None:
    stride, padding, dilation, transposed, _, groups = how
    if type(w) is not PackedWeight or transposed or groups != w.weights.groups or not _is_plain(x):
        return None
    slide = slide_of(x, w, bias, stride, padding, dilation)
    return (
        None
        if slide is None
        else convolve(x, w.weights._packed, len(w), bias, slide, w._storage.arithmetic, layout_of(x))
    )


def _embedding(w: Tensor, indices: Tensor, *options: Any) -> Tensor | None:
    if (
        type(w) is not PackedWeight
        or w._is_transposed
        or w.ndim != 2
        or indices.dtype not in (torch.int32, torch.int64)
    ):
        return None
    rows = torch.empty((*indices.shape, w.shape[1]), dtype=w.dtype, device="cpu")
    try:
        w.weights._packed.unpack_rows(indices.long().contiguous().numpy(), rows)
    except ValueError as error:
        raise IndexError(f"index out of range in an embedding of {len(w)} rows") from error
    return rows


def _alias(w: PackedWeight) -> Tensor:
    return PackedWeight(w._storage, w.shape, w.dtype, w._is_transposed)


def _transpose(w: PackedWeight) -> Tensor | None:
    return PackedWeight(w._storage, w.shape[::-1], w.dtype, not w._is_transposed) if w.ndim == 2 else None


def _convert(w: PackedWeight, dtype: torch.dtype | None = None, device: Any = None, **options: Any) -> Tensor | None:
    """To another float type it stays packed, as autocast needs."""
    if dtype not in FLOATS or (device is not None and device.type != "cpu"):
        return None
    return PackedWeight(dataclasses.replace(w._storage), w.shape, dtype, w._is_transposed)


def _load(w: Tensor, source: Tensor, non_blocking: bool = False) -> Tensor | None:
    """Packed weights are taken as they are, and other values are packed as w is."""
    if type(w) is not PackedWeight:
        return None
    storage, old = w._storage, w.weights
    if type(source) is PackedWeight and (source.shape, source._is_transposed, source.weights.groups) == (
        w.shape,
        w._is_transposed,
        old.groups,
    ):
        vars(storage).update(vars(source._storage))
    else:
        values = torch.empty(w.shape, dtype=torch.float32, device="cpu").copy_(source)
        storage.weights = storage.recipe.pack(values, w._is_transposed, old.groups)
    return w


def _set_data(target: Tensor, source: Tensor) -> None:
    """Module.to does this with a weight of another type."""
    if not isinstance(target, PackedWeight):
        target.data = source.clone()
    elif isinstance(source, PackedWeight):
        target.data = source
        target._storage, target._is_transposed = source._storage, source._is_transposed
        name, old = str(source.dtype).removeprefix("torch."), source.weights
        if name != "float32" and old.dtype not in (name, *QUANTISED):  # floats are rounded, as any weights would be
            recipe = source._storage.recipe._replace(dtype=name)
            target._storage = Storage(recipe.pack(source.unpack(), source._is_transposed, old.groups), recipe)
    else:
        raise _needs_unpacking("given other data, moved to another device or widened to float64")


# Methods that would go to a tensor's memory, and not through the dispatcher.
_METHODS: dict[Any, Any] = {
    Tensor.__setitem__: _refusal("changed by assignment"),
    Tensor.storage: _refusal("read as plain memory"),
    Tensor.untyped_storage: _refusal("read as plain memory"),
    Tensor.share_memory_: lambda w: w,  # it never changes, so other processes may as well have a copy
    Tensor.__dlpack__: lambda w, **options: w.unpack().__dlpack__(**options),
    Tensor.numpy: lambda w, **options: w.unpack().numpy(**options),
    Tensor.tolist: lambda w: w.unpack().tolist(),
}
_OPERATORS: dict[Any, Any] = {
    aten.mm.default: lambda x, w: _layer(x, w, None, True) if x.ndim == 2 else None,
    aten.addmm.default: _addmm,
    aten.convolution.default: _convolution,
    aten.embedding.default: _embedding,
    aten.detach.default: _alias,
    aten.alias.default: _alias,
    aten.t.default: _transpose,
    aten.transpose.int: lambda w, one, other: _transpose(w) if {one % 2, other % 2} == {0, 1} else None,
    aten.permute.default: lambda w, axes: _transpose(w) if list(axes) == [1, 0] else None,
    aten._to_copy.default: _convert,
    aten.copy_.default: _load,
}
