"""scaled_dot_product_attention. With dropout, or a mask that is learnt, PyTorch makes it of bmm and softmax instead."""

import torch
from torch import Tensor

from tilemul.torch._kernels import FLOATS, are_floats, native, rows_like, takes, threads
from tilemul.torch._products import product

_BLOCK = 256  # queries whose weights the backward pass holds at once


def _suits(q: Tensor, k: Tensor, v: Tensor, dropout: float, mask: Tensor | None) -> bool:
    has_usual_mask = mask is None or (mask.dtype in FLOATS and mask.ndim <= 4)
    return are_floats(q, k, v) and q.ndim == 4 and k.shape == v.shape and dropout == 0 and has_usual_mask


@takes("_scaled_dot_product_flash_attention_for_cpu")
def attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    dropout: float = 0,
    causal: bool = False,
    *,
    attn_mask: Tensor | None = None,
    scale: float | None = None,
) -> tuple[Tensor, Tensor] | None:
    if not _suits(q, k, v, dropout, attn_mask):
        return None
    y = torch.empty_like(q)
    log_totals = rows_like(q, 1, torch.float32)
    native.attention(q, k, v, attn_mask, 0 if causal else None, scale, y, log_totals, threads())
    return y, log_totals.squeeze(3)


@takes("_scaled_dot_product_flash_attention_for_cpu_backward")
def attention_backward(
    dy: Tensor,
    q: Tensor,
    k: Tensor,
    v: Tensor,
    y: Tensor,
    log_totals: Tensor,
    dropout: float,
    causal: bool,
    *,
    attn_mask: Tensor | None = None,
    scale: float | None = None,
) -> tuple[Tensor, ...] | None:
    if not _suits(q, k, v, dropout, attn_mask) or k.numel() == 0:
        return None
    sequences, heads, queries, depth = q.shape
    key_heads, keys = k.shape[1:3]
    scale = depth**-0.5 if scale is None else scale
    mask = None if attn_mask is None else attn_mask.expand(sequences, heads, queries, keys)
    dtype, k, v = q.dtype, k.float(), v.float()
    dq, dk, dv = torch.empty_like(q), torch.zeros_like(k), torch.zeros_like(v)
    for first in range(0, queries, _BLOCK):
        block = slice(first, first + _BLOCK)
        # The heads that share their keys become more rows.
        some_q, some_dy = (t[:, :, block].float().reshape(sequences, key_heads, -1, depth) for t in (q, dy))
        scores = product(some_q, k.mT).mul_(scale)
        by_heads = scores.view(sequences, heads, -1, keys)
        if mask is not None:
            by_heads += mask[:, :, block]
        if causal:
            by_heads.masked_fill_(by_heads.new_ones(by_heads.shape[2:], dtype=torch.bool).triu_(first + 1), -torch.inf)
        weights = torch.ops.aten._safe_softmax(scores, -1)
        dv += product(weights.mT, some_dy)
        d_weights = product(some_dy, v.mT)
        d_scores = d_weights.sub_((d_weights * weights).sum(-1, keepdim=True)).mul_(weights).mul_(scale)
        dq[:, :, block] = product(d_scores, k).view(sequences, heads, -1, depth)
        dk += product(d_scores.mT, some_q)
    return dq, dk.to(dtype), dv.to(dtype)
