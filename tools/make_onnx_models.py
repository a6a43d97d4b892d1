"""Write real ONNX models into a folder, with inputs of two sizes in NAME.0.npz and NAME.1.npz."""

from __future__ import annotations

import shutil
import sys
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torchvision
from huggingface_hub import hf_hub_download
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


def write_encoder(path: Path) -> None:
    shutil.copyfile(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), path)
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
    write_encoder(folder / "all-MiniLM-L6-v2.onnx")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
