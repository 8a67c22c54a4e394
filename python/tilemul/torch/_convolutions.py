"""Convolutions in one and two dimensions, their transposes, and their gradients."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import fold, unfold

from tilemul import _native
from tilemul.torch._kernels import Settings, are_floats, layout_of, native, takes, threads
from tilemul.torch._products import product

Sizes = Sequence[int]
Pair = tuple[int, int]

_MOST_PATCH_VALUES = 1 << 24  # that a gradient writes out at once


class Slide(NamedTuple):
    """How filters move over an image, in the order that fold takes. A sequence is an image of one line."""

    taps: Pair
    dilation: Pair
    padding: Pair
    stride: Pair

    def outputs(self, inputs: Sizes) -> list[int]:
        return [(n + 2 * p - d * (t - 1) - 1) // s + 1 for n, t, d, p, s in zip(inputs, *self, strict=True)]

    def inputs(self, outputs: Sizes, spare: Pair) -> list[int]:
        return [
            (n - 1) * s - 2 * p + d * (t - 1) + 1 + e for n, e, t, d, p, s in zip(outputs, spare, *self, strict=True)
        ]


def _pair(sizes: Sizes, axes: int, neutral: int) -> Pair:
    return neutral if axes == 3 else sizes[0], sizes[-1]


def slide_of(x: Tensor, w: Tensor, bias: Tensor | None, stride: Sizes, padding: Sizes, dilation: Sizes) -> Slide | None:
    """None for a call that is PyTorch's to compute or to refuse."""
    axes = x.ndim
    if not (are_floats(x, w, bias) and axes == w.ndim and axes in (3, 4) and x.numel() > 0 and w.numel() > 0):
        return None
    if any(len(sizes) not in (1, axes - 2) for sizes in (stride, padding, dilation)):
        return None
    if min(*stride, *dilation) < 1 or min(padding) < 0 or (bias is not None and bias.ndim != 1):
        return None
    return Slide(_pair(w.shape[2:], axes, 1), _pair(dilation, axes, 1), _pair(padding, axes, 0), _pair(stride, axes, 1))


def _images(x: Tensor) -> Tensor:
    return x.unsqueeze(2) if x.ndim == 3 else x


def convolve(
    x: Tensor,
    filters: _native.Packed,
    outputs: int,
    bias: Tensor | None,
    slide: Slide,
    arithmetic: int,
    layout: torch.memory_format,
) -> Tensor:
    sides = slide.outputs(_images(x).shape[2:])
    if min(sides) < 1:
        raise ValueError(f"conv: the filters reach beyond the padded input of shape {tuple(x.shape)}")
    y = torch.empty((len(x), outputs, *sides[4 - x.ndim :]), dtype=x.dtype, device=x.device, memory_format=layout)
    native.conv2d(
        _images(x),
        filters,
        slide.stride,
        slide.padding,
        slide.dilation,
        bias,
        0,
        None,
        _images(y),
        threads(),
        arithmetic,
    )
    return y


def _forward(x: Tensor, w: Tensor, bias: Tensor | None, slide: Slide, groups: int) -> Tensor:
    is_product = slide.taps == slide.stride == (1, 1) and slide.padding == (0, 0) and groups == 1
    if is_product and x.dtype is torch.float32 and bias is None and x.is_contiguous():  # it needs no packing
        y = x.new_empty((len(x), len(w), *x.shape[2:]))
        native.multiply(w.flatten(1), x.flatten(2), y.flatten(2), threads(), 0)
        return y
    filters = native.pack(_images(w), groups, 0, 0, None, None, threads())
    return convolve(x, filters, len(w), bias, slide, Settings.arithmetic, layout_of(x, w))


def _batches(dy: Tensor, w: Tensor, groups: int) -> int:
    """How many images have their patches written out at once."""
    return max(_MOST_PATCH_VALUES // (groups * w[0].numel() * dy[0, 0].numel()), 1)


def _spread(dy: Tensor, w: Tensor, slide: Slide, groups: int, sides: Sizes) -> Tensor:
    """The transpose of a convolution, in float32: each pixel adds its filters to the pixels that it was made from."""
    filters = w.float().reshape(groups, len(w) // groups, -1).mT
    parts = []
    for some in dy.split(_batches(dy, w, groups)):
        patches = product(filters, some.float().flatten(2).unflatten(1, (groups, -1)))
        parts.append(fold(patches.flatten(1, 2), tuple(sides), *slide))
    images = torch.cat(parts)
    return images.squeeze(2) if dy.ndim == 3 else images


def _filter_gradient(dy: Tensor, x: Tensor, w: Tensor, slide: Slide, groups: int) -> Tensor:
    def by_pixels(images: Tensor) -> Tensor:
        return images.float().flatten(2).unflatten(1, (groups, -1)).movedim(0, 2).flatten(2)

    total = w.new_zeros(w.shape, dtype=torch.float32)
    count = _batches(dy, w, groups)
    for some_dy, some_x in zip(dy.split(count), _images(x).split(count), strict=True):
        total += product(by_pixels(some_dy), by_pixels(unfold(some_x, *slide)).mT).view(w.shape)
    return total.to(w.dtype)


def _spare(x: Tensor, output_padding: Sizes, slide: Slide) -> Pair | None:
    """The pixels that a transposed convolution adds at the end, if they are fewer than a step."""
    spare = _pair(output_padding, x.ndim, 0)
    return spare if all(0 <= pixels < step for pixels, step in zip(spare, slide.stride, strict=True)) else None


@takes("convolution")
def convolution(
    x: Tensor,
    w: Tensor,
    bias: Tensor | None,
    stride: Sizes,
    padding: Sizes,
    dilation: Sizes,
    transposed: bool,
    output_padding: Sizes,
    groups: int,
) -> Tensor | None:
    slide = slide_of(x, w, bias, stride, padding, dilation)
    if slide is None or groups < 1 or len(w) % groups != 0:
        return None
    if not transposed:
        return _forward(x, w, bias, slide, groups) if x.shape[1] == w.shape[1] * groups else None
    spare = _spare(x, output_padding, slide)
    if spare is None or x.shape[1] != len(w) or (bias is not None and len(bias) != w.shape[1] * groups):
        return None
    y = _spread(x, w, slide, groups, slide.inputs(_images(x).shape[2:], spare))
    if bias is not None:
        _images(y).add_(bias[:, None, None])
    return y.to(x.dtype).contiguous(memory_format=layout_of(x, w))


@takes("convolution_backward")
def convolution_backward(
    dy: Tensor,
    x: Tensor,
    w: Tensor,
    bias_sizes: Sizes | None,
    stride: Sizes,
    padding: Sizes,
    dilation: Sizes,
    transposed: bool,
    output_padding: Sizes,
    groups: int,
    wanted: Sequence[bool],
) -> tuple[Tensor | None, ...] | None:
    slide = slide_of(x, w, None, stride, padding, dilation)
    if slide is None or dy.dtype is not x.dtype or (transposed and _spare(x, output_padding, slide) is None):
        return None
    dx = dw = None
    if wanted[0] and transposed:
        dx = _forward(dy, w, None, slide, groups)
    elif wanted[0]:
        dx = _spread(dy, w, slide, groups, _images(x).shape[2:]).to(x.dtype)
    if wanted[1]:
        dw = _filter_gradient(x, dy, w, slide, groups) if transposed else _filter_gradient(dy, x, w, slide, groups)
    return dx, dw, dy.sum([0, *range(2, dy.ndim)]) if wanted[2] else None
