"""Pretrained models through transformers. They are downloaded from Hugging Face."""

import copy
import gc
import hashlib
import sys
from pathlib import Path

import pytest
import torch
import transformers
from torch.nn.functional import pad

import tilemul.torch

slow = pytest.mark.slow
BOTH = pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
MINILM, SMOLLM = "sentence-transformers/all-MiniLM-L6-v2", "HuggingFaceTB/SmolLM2-135M-Instruct"
T5, GPT2, RESNET = "google-t5/t5-small", "distilbert/distilgpt2", "microsoft/resnet-50"
KINDS = {SMOLLM: "AutoModelForCausalLM", GPT2: "AutoModelForCausalLM", T5: "AutoModelForSeq2SeqLM"}


def load(name, dtype, **options):
    return getattr(transformers, KINDS.get(name, "AutoModel")).from_pretrained(name, dtype=dtype, **options)


def tokens(length):
    return (torch.arange(length)[None] * 7919 + length) % 9000 + 1000


def padded(ids, left, right):
    """The request as the second of a batch, whose first is as long as the padding allows."""
    length = ids.shape[1] + left + right
    mask = torch.cat([torch.ones(1, length), pad(torch.ones(ids.shape), (left, right))]).long()
    return torch.cat([tokens(length), pad(ids, (left, right))]), mask


def encoded(model, ids, left=0, right=0):
    if left == right == 0:
        return model(ids)[0]
    batch, mask = padded(ids, left, right)
    y = model(batch, attention_mask=mask, position_ids=(mask.cumsum(1) - 1).clamp(0))[0]
    return y[1:, left : left + ids.shape[1]]


def generated(model, ids, left=0, right=0, **options):
    """The logits of each step."""
    batch, mask = padded(ids, left, right) if left or right else (ids, torch.ones_like(ids))
    options |= {"min_new_tokens": 4, "max_new_tokens": 4, "do_sample": False, "pad_token_id": 0}
    done = model.generate(batch, attention_mask=mask, output_logits=True, return_dict_in_generate=True, **options)
    return torch.stack(done.logits, 1)[-1:]


def images(count, dtype):
    return (tokens(count * 3 * 96 * 96) / 4096 - 1).reshape(count, 3, 96, 96).to(dtype)


def results(name, model, length):
    """One request's result in each way of asking for it. All of them should be the same."""
    ids = tokens(length)
    if name == RESNET:
        batch = images(3, model.dtype)
        ways = [lambda: model(batch[1:2])[0], lambda: model(batch)[0][1:2]]
    elif name in KINDS:
        ways = [lambda: generated(model, ids), lambda: generated(model, ids, 5)]
        ways.append(lambda: generated(model, ids, 0, 9) if name == T5 else generated(model, ids, use_cache=False))
    else:
        ways = [lambda: encoded(model, ids), lambda: encoded(model, ids, 5, 0), lambda: encoded(model, ids, 0, 9)]
    for way, threads in zip(ways, (1, 2, 3), strict=False):
        torch.set_num_threads(threads)
        with torch.no_grad():
            yield way()


@torch.no_grad()
def whole_output(name, model):
    if name == RESNET:
        return model(images(1, torch.bfloat16).to(model.dtype))[0]
    text = (Path(__file__).parents[2] / "examples" / "gettysburg.txt").read_text()
    ids = transformers.AutoTokenizer.from_pretrained(name)(text, return_tensors="pt").input_ids[:, :100]
    return model(ids, **{"decoder_input_ids": ids} if name == T5 else {})[0]


def agree(first, *others):
    return all(torch.equal(first, other) for other in others)


def digest(name, dtype, length):
    return hashlib.sha256(next(results(name, load(name, dtype), length)).float().numpy().tobytes()).hexdigest()


@BOTH
@pytest.mark.parametrize("name", [MINILM, *(pytest.param(name, marks=slow) for name in (SMOLLM, T5, GPT2, RESNET))])
def test_a_request_has_one_result_in_any_batch_padding_and_threads(name, dtype):
    model = load(name, dtype)
    with tilemul.torch.enable():
        assert agree(*results(name, model, 270))
        with tilemul.torch.report() as left:
            ours = whole_output(name, model)
        assert not left
        exact = whole_output(name, copy.deepcopy(model).double())
    assert (ours - exact).norm() <= 2 * (whole_output(name, model) - exact).norm()
    if name != RESNET:  # on some CPUs, oneDNN's convolutions hold still by themselves
        assert not agree(*results(name, model, 20))


@BOTH
@pytest.mark.parametrize(("attention", "weights"), [("sdpa", None), ("eager", None), ("sdpa", "int8")])
def test_a_small_decoder_has_one_result_through_generate(enabled, dtype, attention, weights):
    sizes = {"hidden_size": 64, "intermediate_size": 80, "num_attention_heads": 4, "num_key_value_heads": 1}
    config = transformers.MistralConfig(num_hidden_layers=2, vocab_size=10000, sliding_window=265, **sizes)
    model = transformers.AutoModelForCausalLM.from_config(config, dtype=dtype, attn_implementation=attention)
    model = tilemul.torch.pack(model, weights) if weights else model
    batch, mask = padded(tokens(270), 5, 0)
    padded_alone = model(batch[1:], attention_mask=mask[1:], position_ids=(mask[1:].cumsum(1) - 1).clamp(0)).logits
    assert torch.equal(padded_alone[:, 5:], model(tokens(270)).logits)
    assert torch.equal(encoded(model, tokens(270), 0, 9), padded_alone[:, 5:])
    assert agree(*results(SMOLLM, model, 270))
    assert torch.equal(generated(model, tokens(9), cache_implementation="static"), generated(model, tokens(9), 5))


@slow
@pytest.mark.parametrize("name", [MINILM, SMOLLM, T5, RESNET])
def test_fine_tuning_ends_with_the_same_weights_on_one_and_two_threads(enabled, name):
    def train(threads):
        torch.set_num_threads(threads)
        torch.manual_seed(1)
        model = load(name, torch.float32).train()
        steps = torch.optim.AdamW(model.parameters(), 1e-4)
        batch, mask = padded(tokens(20), 0, 9)
        inputs = {"input_ids": batch, "attention_mask": mask} | ({"labels": batch} if name in KINDS else {})
        for _ in range(2):
            steps.zero_grad()
            model(**{"pixel_values": images(2, torch.float32)} if name == RESNET else inputs)[
                0
            ].square().mean().backward()
            steps.step()
        return list(model.state_dict().values())

    assert all(map(torch.equal, train(1), train(2)))


@pytest.mark.parametrize("name", [MINILM, *(pytest.param(name, marks=slow) for name in (SMOLLM, T5, RESNET))])
def test_other_instruction_sets_give_the_same_bits(shell, name):
    older = {"ATEN_CPU_CAPABILITY": "default", "ONEDNN_MAX_CPU_ISA": "SSE41", "MKL_ENABLE_INSTRUCTIONS": "SSE4_2"}
    if name == MINILM:
        older["TILEMUL_ISA"] = "portable"
    there = shell(sys.executable, __file__, name, env=older).stdout.split()
    assert there == digests(name)


def test_packing_lets_go_of_the_checkpoint():
    def mappings():
        gc.collect()
        return Path("/proc/self/maps").read_text().count("/blobs/")

    before = mappings()
    model = tilemul.torch.pack(load(MINILM, torch.float32), "int8")
    assert mappings() == before
    with torch.inference_mode(), torch.autocast("cpu"):
        assert model(tokens(5))[0].isfinite().all()


def digests(name):
    with tilemul.torch.enable(arithmetic="portable"):
        return [digest(name, dtype, 12) for dtype in (torch.float32, torch.bfloat16)]


if __name__ == "__main__":
    print(*digests(sys.argv[1]))
