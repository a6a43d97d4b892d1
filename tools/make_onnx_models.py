"""Write real ONNX models into a folder, with inputs of two sizes in NAME.0.npz and NAME.1.npz."""

from __future__ import annotations

import shutil
import sys
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
import torchvision
from huggingface_hub import hf_hub_download
from onnxruntime import quantization
from safetensors.torch import load_file


def resnet18() -> Any:
    network = torchvision.models.resnet18()
    network.load_state_dict(
        load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors"))
    )
    return network


def mobilenet_v2() -> Any:
    """Its weights are seeded, with the batch-norm statistics that they give on noise."""
    network = torchvision.models.mobilenet_v2()
    for module in network.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1.0
    with torch.no_grad():
        network.train()(torch.randn(8, 3, 224, 224))
    return network


def write_classifier(network: Any, path: Path) -> None:
    torch.onnx.export(
        network.eval(),
        (torch.randn(1, 3, 224, 224),),
        path,
        input_names=["image"],
        output_names=["logits"],
        dynamic_axes={"image": {0: "batch"}, "logits": {0: "batch"}},
        opset_version=17,
        dynamo=False,
    )
    for index, batch in enumerate([1, 3]):
        np.savez(path.with_suffix(f".{index}.npz"), image=torch.randn(batch, 3, 224, 224).numpy())


def write_quantized(source: Path, path: Path) -> None:
    """In QDQ form, by channel, with the ranges of the source's own samples."""
    for index in range(2):
        shutil.copyfile(source.with_suffix(f".{index}.npz"), path.with_suffix(f".{index}.npz"))
    samples = (dict(np.load(path.with_suffix(f".{index}.npz"))) for index in range(2))
    reader = SimpleNamespace(get_next=lambda: next(samples, None))
    quantization.quantize_static(source, path, reader, per_channel=True)


def write_recurrent(path: Path) -> None:
    """Two bidirectional LSTMs of 256 units, as in a text recognizer, over 100 steps."""
    network = torch.nn.LSTM(128, 256, num_layers=2, bidirectional=True, batch_first=True)
    torch.onnx.export(
        network.eval(),
        (torch.randn(1, 100, 128),),
        path,
        input_names=["frames"],
        output_names=["features", "hidden", "cell"],
        opset_version=17,
        dynamo=False,
    )
    for index in range(2):
        np.savez(path.with_suffix(f".{index}.npz"), frames=torch.randn(1, 100, 128).numpy())


def write_encoder(file: str, path: Path) -> None:
    shutil.copyfile(hf_hub_download("Xenova/all-MiniLM-L6-v2", f"onnx/{file}"), path)
    random = np.random.default_rng(0)
    for index, (batch, length) in enumerate([(1, 128), (3, 17)]):
        np.savez(
            path.with_suffix(f".{index}.npz"),
            input_ids=random.integers(1000, 30000, (batch, length)),
            attention_mask=np.tri(batch, length, length - 5, np.int64),
            token_type_ids=random.integers(0, 2, (batch, length)),
        )


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(0)
    write_classifier(resnet18(), folder / "ResNet-18.onnx")
    write_classifier(mobilenet_v2(), folder / "MobileNetV2.onnx")
    write_encoder("model.onnx", folder / "all-MiniLM-L6-v2.onnx")
    write_recurrent(folder / "LSTM.onnx")
    write_quantized(folder / "ResNet-18.onnx", folder / "int8-ResNet-18.onnx")
    write_encoder("model_quantized.onnx", folder / "int8-MiniLM.onnx")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
