"""ResNet-18 with its convolutions on tilemul, each checked against PyTorch's.

Needs torch, huggingface_hub and safetensors, and scikit-learn and Pillow for two photographs.
"""

import argparse
from collections.abc import Callable
from typing import Any

import huggingface_hub
import numpy as np
import safetensors.numpy
import sklearn.datasets
import torch
from numpy.typing import NDArray

import tilemul

Array = NDArray[Any]
Convolution = Callable[[str, Array, Array, Array, int, bool], Array]


def on_pytorch(name: str, x: Array, filters: Array, bias: Array, stride: int, relu: bool) -> Array:
    y = torch.nn.functional.conv2d(*map(torch.from_numpy, (x, filters, bias)), stride, filters.shape[-1] // 2)
    return np.asarray(y.relu() if relu else y)


def on_tilemul(name: str, x: Array, filters: Array, bias: Array, stride: int, relu: bool) -> Array:
    """Also checks the result against PyTorch's for the same input, and against the other layout."""
    weights = tilemul.pack(filters)
    options: dict[str, Any] = {
        "stride": stride,
        "padding": filters.shape[-1] // 2,
        "activation": "relu" if relu else None,
    }
    y: Array = tilemul.conv2d(x, weights, bias, **options)
    channels_last = tilemul.conv2d(np.moveaxis(x, 1, -1).copy(), weights, bias, layout="NHWC", **options)
    if np.moveaxis(channels_last, -1, 1).tobytes() != y.tobytes():
        raise SystemExit(f"{name}: the bits depend on the layout")
    report(f"{name:24}{filters.shape!s:20}{stride:4}", y, on_pytorch(name, x, filters, bias, stride, relu))
    return y


def report(label: str, ours: Array, theirs: Array) -> None:
    difference = np.abs(ours - theirs).max() / np.abs(theirs).max()
    print(f"{label:48}{difference:12.1e}")
    if not difference < 1e-5:
        raise SystemExit("that is more than rounding")


def classify(parameters: dict[str, Array], images: Array, convolution: Convolution) -> Array:
    def layer(name: str, norm: str, x: Array, stride: int, relu: bool) -> Array:
        """Batch normalisation folds into the filters and a bias."""
        scale = parameters[f"{norm}.weight"] / np.sqrt(parameters[f"{norm}.running_var"] + 1e-5)
        bias = parameters[f"{norm}.bias"] - scale * parameters[f"{norm}.running_mean"]
        return convolution(name, x, parameters[f"{name}.weight"] * scale[:, None, None, None], bias, stride, relu)

    x = torch.nn.functional.max_pool2d(torch.from_numpy(layer("conv1", "bn1", images, 2, True)), 3, 2, 1).numpy()
    for block in (f"layer{stage}.{index}" for stage in (1, 2, 3, 4) for index in (0, 1)):
        stride = 2 if f"{block}.downsample.0.weight" in parameters else 1
        shortcut = layer(f"{block}.downsample.0", f"{block}.downsample.1", x, 2, False) if stride == 2 else x
        x = layer(f"{block}.conv1", f"{block}.bn1", x, stride, True)
        x = np.maximum(layer(f"{block}.conv2", f"{block}.bn2", x, 1, False) + shortcut, 0)
    logits: Array = tilemul.linear(x.mean((2, 3)), parameters["fc.weight"], parameters["fc.bias"])
    return logits


def photographs() -> Array:
    """Halved, cropped, and normalised as ImageNet's were."""
    pixels: Array = np.stack(sklearn.datasets.load_sample_images().images)[:, ::2, 96:544:2] / 255
    pixels = (pixels - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    return np.ascontiguousarray(pixels.transpose(0, 3, 1, 2), np.float32)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="timm/resnet18.a1_in1k", help="a name on Hugging Face")
    options = parser.parse_args()
    parameters = safetensors.numpy.load_file(huggingface_hub.hf_hub_download(options.model, "model.safetensors"))

    print(f"{'layer':24}{'filters':18}{'stride':>6}{'difference':>12}, as a share of the largest output")
    logits = classify(parameters, photographs(), on_tilemul)
    report("the logits of the whole network", logits, classify(parameters, photographs(), on_pytorch))
    print("ImageNet classes of a temple and a flower:", *logits.argmax(1))


if __name__ == "__main__":
    main()
