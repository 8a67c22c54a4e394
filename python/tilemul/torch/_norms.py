"""Layer, group, batch and weight normalisation. PyTorch makes the RMS norm of a mean, which tilemul takes."""

import torch
from torch import Tensor

from tilemul.torch._kernels import FLOATS, are_floats, layout_of, native, takes, threads


def _type_of_statistics(x: Tensor, *parameters: Tensor | None) -> torch.dtype | None:
    """That of a norm's parameters, which may be float32 for a 16-bit x. None if the types are not for the library."""
    types = {parameter.dtype for parameter in parameters if parameter is not None} or {x.dtype}
    return types.pop() if x.dtype in FLOATS and types in ({x.dtype}, {torch.float32}) and x.numel() > 0 else None


@takes("native_layer_norm")
def layer_norm(
    x: Tensor, shape: list[int], gains: Tensor | None, biases: Tensor | None, epsilon: float
) -> tuple[Tensor, ...] | None:
    dtype, axes = _type_of_statistics(x, gains, biases), len(shape)
    sizes = x.shape[-axes:]
    if dtype is None or list(sizes) != shape or any(t is not None and t.shape != sizes for t in (gains, biases)):
        return None
    y = x.new_empty(x.shape)
    means = x.new_empty((*x.shape[:-axes], *[1] * axes), dtype=dtype)
    factors = torch.empty_like(means)
    tensors = [x.contiguous(), gains, biases, y, means, factors]
    if axes > 1:
        tensors = [t if t is None else t.flatten(-axes) for t in tensors]
    native.layer_norm(*tensors[:3], epsilon, *tensors[3:], threads())
    return y, means, factors


@takes("_weight_norm_interface")
def weight_norm(v: Tensor, gains: Tensor, dim: int = 0) -> tuple[Tensor, Tensor] | None:
    others = [axis for axis in range(v.ndim) if axis != dim]
    if not (others and are_floats(v, gains)):
        return None
    norms = torch.linalg.vector_norm(v, 2, others, True, dtype=torch.float32)
    if norms.shape != gains.shape:
        return None
    return (v * (gains / norms)).to(v.dtype).contiguous(), norms


def _by_channel(values: Tensor, x: Tensor) -> Tensor:
    return values.view(-1, *[1] * (x.ndim - 2))


@takes("native_group_norm")
def group_norm(
    x: Tensor,
    gains: Tensor | None,
    biases: Tensor | None,
    images: int,
    channels: int,
    pixels: int,
    groups: int,
    epsilon: float,
) -> tuple[Tensor, ...] | None:
    if (dtype := _type_of_statistics(x, gains, biases)) is None:
        return None
    y = x.new_empty(x.shape, dtype=torch.float32)
    means, factors = (x.new_empty((images, groups), dtype=dtype) for _ in range(2))
    rows = [t.reshape(images * groups, -1) for t in (x, y, means, factors)]
    native.layer_norm(rows[0], None, None, epsilon, *rows[1:], threads())
    if gains is not None:
        y *= _by_channel(gains, x)
    if biases is not None:
        y += _by_channel(biases, x)
    return y.to(x.dtype).contiguous(memory_format=layout_of(x)), means, factors


@takes("native_batch_norm")
def batch_norm(
    x: Tensor,
    gains: Tensor | None,
    biases: Tensor | None,
    means: Tensor | None,
    variances: Tensor | None,
    training: bool,
    momentum: float,
    epsilon: float,
) -> tuple[Tensor, ...] | None:
    parameters = (gains, biases, means, variances)
    dtype = _type_of_statistics(x, *parameters)
    if dtype is None or x.ndim < 2 or any(t is not None and t.shape != x.shape[1:2] for t in parameters):
        return None
    if training:
        if (count := x.numel() // x.shape[1]) == 1:
            return None
        others = [0, *range(2, x.ndim)]
        mean = x.mean(others, dtype=torch.float32)
        variance = (x - _by_channel(mean, x)).square_().mean(others)
        for running, now in ((means, mean), (variances, variance * count / (count - 1))):
            if running is not None:
                running.copy_(running.float() * (1 - momentum) + now * momentum)
    elif means is None or variances is None:
        return None
    else:
        variance, mean = variances.float(), means.float()
    factor = (variance + epsilon).sqrt_().reciprocal_()
    scale = factor if gains is None else factor * gains
    shift = -(mean * scale) if biases is None else biases - mean * scale
    y = (x * _by_channel(scale, x)).add_(_by_channel(shift, x)).to(x.dtype).contiguous(memory_format=layout_of(x))
    return (
        (y, mean.to(dtype), factor.to(dtype))
        if training
        else (y, x.new_empty(0, dtype=dtype), x.new_empty(0, dtype=dtype))
    )
