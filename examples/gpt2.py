"""GPT-2 with every product on tilemul. Needs torch and transformers, which load the model and are the reference."""

import argparse
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from numpy.typing import NDArray

import tilemul

Array = NDArray[Any]

PROMPTS = ["The best way to multiply two matrices is", "In the middle of the night, the old lighthouse keeper", "Paris"]


@dataclass
class Request:
    """Some tokens, and for each layer the keys and values of those that the model has seen."""

    tokens: list[int]
    seen: int = 0
    cache: dict[int, Array] = field(default_factory=dict)


class Gpt2:
    """A token's logits have the same bits whatever else is in the batch, and however its request is cut into steps."""

    def __init__(self, reference: Any, dtype: str = "float32", arithmetic: Any = "native") -> None:
        self.config = reference.config
        self.parameters = {name: value.numpy() for name, value in reference.transformer.state_dict().items()}
        self.arithmetic = arithmetic
        # GPT-2 stores a layer as (inputs, outputs).
        layers = {name: value.T for name, value in self.parameters.items() if ".c_" in name and value.ndim == 2}
        group_size = 32 if dtype.startswith("int") else None
        self.weights = {name: tilemul.pack(value, dtype, group_size=group_size) for name, value in layers.items()}
        # The embeddings double as the last layer. A few of its inputs are huge, and magnify the errors of 4 bits.
        last = "int8" if dtype == "int4" else dtype
        self.weights["wte.weight"] = tilemul.pack(self.parameters["wte.weight"], last, group_size=group_size)

    def step(self, requests: list[Request], last_only: bool = False) -> list[Array]:
        """Return the logits of each request's unseen tokens, or of its last one. All go through the layers as one."""
        tokens = np.concatenate([request.tokens[request.seen :] for request in requests])
        positions = [np.arange(request.seen, len(request.tokens)) for request in requests]
        ends = np.cumsum([len(own) for own in positions])
        x = self.parameters["wte.weight"][tokens] + self.parameters["wpe.weight"][np.concatenate(positions)]
        for layer in range(self.config.n_layer):
            block = f"h.{layer}"
            projections = np.split(self.linear(f"{block}.attn.c_attn", self.normalise(f"{block}.ln_1", x)), ends[:-1])
            attended = [self.attend(layer, *pair) for pair in zip(requests, projections, strict=True)]
            x = self.linear(f"{block}.attn.c_proj", np.concatenate(attended), residual=x)
            hidden = self.linear(f"{block}.mlp.c_fc", self.normalise(f"{block}.ln_2", x), activation="gelu_tanh")
            x = self.linear(f"{block}.mlp.c_proj", hidden, residual=x)
        for request in requests:
            request.seen = len(request.tokens)
        logits = self.linear("wte", self.normalise("ln_f", x[ends - 1] if last_only else x))
        return list(logits) if last_only else np.split(logits, ends[:-1])

    def generate(self, prompts: list[list[int]], count: int) -> list[list[int]]:
        requests = [Request(list(prompt)) for prompt in prompts]
        for _ in range(count):
            for request, logits in zip(requests, self.step(requests, last_only=True), strict=True):
                request.tokens.append(int(logits.argmax()))
        return [request.tokens for request in requests]

    def linear(self, name: str, x: Array, **epilogue: Any) -> Array:
        weights, bias = self.weights[f"{name}.weight"], self.parameters.get(f"{name}.bias")
        y: Array = tilemul.linear(x, weights, bias, arithmetic=self.arithmetic, **epilogue)
        return y

    def normalise(self, name: str, x: Array) -> Array:
        centred = x - row_sums(x) / x.shape[-1]
        deviation = np.sqrt(row_sums(centred * centred) / x.shape[-1] + self.config.layer_norm_epsilon)
        y: Array = centred / deviation * self.parameters[f"{name}.weight"] + self.parameters[f"{name}.bias"]
        return y

    def attend(self, layer: int, request: Request, projection: Array) -> Array:
        new, total = len(projection), len(request.tokens)
        parts = projection.reshape(new, 3, self.config.n_head, -1).transpose(1, 2, 0, 3)
        cached = request.cache.get(layer, parts[1:, :, :0])
        keys, values = request.cache[layer] = np.concatenate([cached, parts[1:]], axis=2)
        scores = tilemul.matmul(parts[0], keys.swapaxes(1, 2)) / keys.shape[-1] ** 0.5
        scores[:, np.arange(total) > np.arange(request.seen, total)[:, None]] = -np.inf
        weights = np.exp(scores - scores.max(axis=-1, keepdims=True))
        y: Array = tilemul.matmul(weights, values) / row_sums(weights)
        return y.swapaxes(0, 1).reshape(new, -1)


def row_sums(x: Array) -> Any:
    """Unlike numpy.sum, a product adds in an order that the batch and any trailing zeros cannot change."""
    return tilemul.matmul(x, np.ones((x.shape[-1], 1), x.dtype))


def perplexity(logits: Array, tokens: list[int]) -> float:
    return float(torch.nn.functional.cross_entropy(torch.from_numpy(logits[:-1]), torch.tensor(tokens[1:])).exp())


def check_invariance(model: Gpt2, prompts: list[list[int]]) -> None:
    for prompt, batched in zip(prompts, model.step([Request(prompt) for prompt in prompts]), strict=True):
        (alone,) = model.step([Request(prompt)])
        growing, stepwise = Request([]), []
        for token in prompt:
            growing.tokens.append(token)
            stepwise += model.step([growing])
        if not batched.tobytes() == alone.tobytes() == np.concatenate(stepwise).tobytes():
            raise SystemExit("a prompt's logits depend on its batch")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prompts", nargs="*", default=PROMPTS)
    parser.add_argument("--model", default="openai-community/gpt2", help="a name on Hugging Face, or a folder")
    parser.add_argument("--tokens", type=int, default=20, help="how many to generate")
    parser.add_argument("--text", type=Path, default=Path(__file__).with_name("gettysburg.txt"), help="for perplexity")
    options = parser.parse_args()

    torch.set_grad_enabled(False)
    tokenizer = transformers.AutoTokenizer.from_pretrained(options.model)
    reference = transformers.GPT2LMHeadModel.from_pretrained(options.model)
    prompts = [tokenizer.encode(prompt) for prompt in options.prompts]
    text = tokenizer.encode(options.text.read_text())[: reference.config.n_positions]

    model = Gpt2(reference)
    for tokens in model.generate(prompts, options.tokens):
        print(repr(tokenizer.decode(tokens)))
    expected = reference(torch.tensor([text])).logits[0].numpy()
    difference = np.abs(model.step([Request(text)])[0] - expected).max() / np.abs(expected).max()
    print(f"\nOver {len(text)} tokens, the logits differ from transformers' by {difference:.1e} of the largest.")
    if not difference < 1e-4:
        raise SystemExit("that is more than rounding")
    print(f"transformers' perplexity is {perplexity(expected, text):.3f}.\n")

    print(f"{'weights':10}{'arithmetic':18}{'MB':>5}{'perplexity':>12}{'tokens/s':>10}")
    plain = [(dtype, "native") for dtype in ("float32", "float16", "bfloat16", "int8", "int4")]
    for dtype, arithmetic in [*plain, ("int8", "int8_activations"), ("int4", "int8_activations")]:
        model = Gpt2(reference, dtype, arithmetic)
        check_invariance(model, prompts)
        start = time.perf_counter()
        model.generate(prompts[:1], options.tokens)
        rate = options.tokens / (time.perf_counter() - start)
        megabytes = sum(weights.nbytes for weights in model.weights.values()) / 1e6
        score = perplexity(model.step([Request(text)])[0], text)
        print(f"{dtype:10}{arithmetic:18}{megabytes:5.0f}{score:12.3f}{rate:10.1f}", flush=True)
    print("\nIn each of these, a prompt's logits have the same bits alone, in the batch, and a token at a time.")


if __name__ == "__main__":
    main()
