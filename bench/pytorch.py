"""Whole pretrained models through transformers: stock PyTorch against tilemul.torch.

The contenders take turns in one process, and the best turn of each counts. It downloads the models from Hugging Face.
"""

import argparse
import copy
import math
import time
import warnings
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers import AutoModel, AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer

import tilemul.torch

DECODER = "HuggingFaceTB/SmolLM2-135M-Instruct"
STEPS = 8

Task = Callable[[Any], float]


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def tokens(sequences: int, length: int) -> torch.Tensor:
    return torch.randint(1000, 20000, (sequences, length), generator=torch.Generator().manual_seed(0))


def prefill(length: int) -> Task:
    return lambda model: seconds(lambda: model(tokens(1, length), logits_to_keep=1))


def decode(sequences: int, context: int) -> Task:
    """One step after so many tokens, whose keys and values are zeros so that no contender waits for a prefill."""

    def task(model: Any) -> float:
        config, cache = model.config, transformers.DynamicCache(config=model.config)
        for layer in range(config.num_hidden_layers):
            past = torch.zeros(sequences, config.num_key_value_heads, context, config.head_dim, dtype=model.dtype)
            cache.update(past, past, layer)
        return min(seconds(lambda: model(tokens(sequences, 1), past_key_values=cache)) for _ in range(STEPS))

    return task


def encode(sequences: int, length: int) -> Task:
    mask = torch.arange(length) < torch.linspace(length, length // 2, sequences)[:, None]
    return lambda model: seconds(lambda: model(tokens(sequences, length), attention_mask=mask.long()))


def translate(model: Any) -> float:
    return seconds(lambda: model.generate(tokens(1, 48), min_new_tokens=16, max_new_tokens=16))


def classify(model: Any) -> float:
    images = torch.rand(2, 3, 224, 224).to(model.dtype)
    return seconds(lambda: model(images))


MODELS: dict[str, tuple[Any, str, dict[str, Task]]] = {
    "smollm": (
        AutoModelForCausalLM,
        DECODER,
        {"prefill 256": prefill(256), "decode 1": decode(1, 256), "decode 8": decode(8, 256)},
    ),
    "minilm": (
        AutoModel,
        "sentence-transformers/all-MiniLM-L6-v2",
        {"1 x 24": encode(1, 24), "8 x 128": encode(8, 128)},
    ),
    "t5": (AutoModelForSeq2SeqLM, "google-t5/t5-small", {"48 into 16": translate}),
    "resnet": (AutoModel, "microsoft/resnet-50", {"2 images": classify}),
}


def dynamic_int8(model: Any) -> Any:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # PyTorch has deprecated it
        quantisation: Any = torch.ao.quantization
        return quantisation.quantize_dynamic(model, {torch.nn.Linear}, dtype=torch.qint8, inplace=True)


# What each contender does to a float32 model, and whether it runs under enable().
CONTENDERS: dict[str, tuple[Callable[[Any], Any], bool]] = {
    "stock": (lambda model: model, False),
    "enable": (lambda model: model, True),
    "packed": (tilemul.torch.pack, True),
    "stock-bf16": (lambda model: model.bfloat16(), False),
    "enable-bf16": (lambda model: model.bfloat16(), True),
    "packed-bf16": (lambda model: tilemul.torch.pack(model.bfloat16()), True),
    "stock-int8": (dynamic_int8, False),
    "int8": (lambda model: tilemul.torch.pack(model, "int8"), True),
    "int4": (lambda model: tilemul.torch.pack(model, "int4"), True),
}


def run(contender: str, task: Task, model: Any) -> float:
    with tilemul.torch.enable() if CONTENDERS[contender][1] else nullcontext():
        return task(model)


def perplexity(text: str) -> Task:
    ids = AutoTokenizer.from_pretrained(DECODER)(text, return_tensors="pt").input_ids[:, :2048]
    return lambda model: math.exp(
        sum(model(part, labels=part).loss * part.numel() for part in ids.split(512, 1)) / ids.numel()
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--contenders", nargs="+", choices=CONTENDERS, default=list(CONTENDERS))
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--perplexity", type=Path, metavar="FILE", help="only measure the decoder's on this text")
    options = parser.parse_args()
    warnings.simplefilter("ignore", FutureWarning)
    torch.set_grad_enabled(False)
    transformers.logging.disable_progress_bar()
    transformers.logging.set_verbosity_error()
    first, *others = options.contenders

    for name in ["smollm"] if options.perplexity else options.models:
        kind, repository, tasks = MODELS[name]
        original = kind.from_pretrained(repository, dtype=torch.float32)
        models = {contender: CONTENDERS[contender][0](copy.deepcopy(original)) for contender in options.contenders}
        if options.perplexity:
            for contender, model in models.items():
                print(f"{contender:12} {run(contender, perplexity(options.perplexity.read_text()), model):8.2f}")
            return
        print(f"{name:12} threads {first + ', ms':>14}", *(f"{contender:>11}" for contender in others))
        for title, task in tasks.items():
            for threads in options.threads:
                torch.set_num_threads(threads)
                turns = [[run(*turn) for turn in ((c, task, models[c]) for c in models)] for _ in range(options.rounds)]
                base, *best = map(min, zip(*turns, strict=True))
                print(f"{title:12} {threads:7} {1000 * base:14.1f}", *(f"{base / t:11.2f}" for t in best), flush=True)


if __name__ == "__main__":
    main()
