"""Compare quantized versions of an ImageNet classifier with its float source in ONNX Runtime.

The photographs are split in two: one part gives the ranges, and only the other is measured.
"""

from __future__ import annotations

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from ai_edge_litert.interpreter import Interpreter
from onnxruntime import quantization
from PIL import Image

SIDE = 224
MEAN, DEVIATION = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)
# In the packages: those for the ranges, and those that are measured.
PACKAGED = (
    ["astronaut.png", "china.jpg", "coffee.png", "ihc.png"],
    ["camera.png", "chelsea.png", "flower.jpg", "motorcycle_left.png", "rocket.jpg"],
)


def normalized(path: Path, box_of: Callable[[int, int], tuple[float, float, float]]) -> Any:
    """`box_of` gives the left, the top and the side of a square in the photograph."""
    with Image.open(path) as image:
        left, top, side = box_of(*image.size)
        box = (left, top, left + side, top + side)
        square = image.convert("RGB").resize((SIDE, SIDE), Image.Resampling.BICUBIC, box)
    return ((np.asarray(square, np.float32) / 255 - MEAN) / DEVIATION).transpose(2, 0, 1)


def from_folder(folder: Path) -> list[Any]:
    """The middle of each photograph. Every tenth is for the ranges."""

    def middle(width: int, height: int) -> tuple[float, float, float]:
        side = 0.95 * min(width, height)
        return (width - side) / 2, (height - side) / 2, side

    paths = sorted(p for p in folder.iterdir() if p.suffix.lower() in (".jpeg", ".jpg", ".png"))
    if len(paths) < 2:
        sys.exit(f"{folder} holds fewer than two photographs")
    parts = (paths[::10], [path for index, path in enumerate(paths) if index % 10])
    return [np.stack([normalized(path, middle) for path in part]) for part in parts]


def from_packages(folder: Path) -> list[Any]:
    """They bring few photographs, so each gives many seeded crops."""
    random = np.random.default_rng(0)

    def anywhere(width: int, height: int) -> tuple[float, float, float]:
        side = random.uniform(0.5, 1) * min(width, height)
        return random.uniform(0, width - side), random.uniform(0, height - side), side

    parts = ([next(folder.rglob(name)) for name in names] for names in PACKAGED)
    return [
        np.stack([normalized(path, anywhere) for path in paths * crops])
        for paths, crops in zip(parts, (25, 60), strict=True)
    ]


def in_onnx_runtime(path: Path, images: Any) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    # Without this, its int8 kernels saturate on processors that lack VNNI.
    options.add_session_config_entry("session.x64quantprecision", "1")
    session = onnxruntime.InferenceSession(path, options)
    return np.concatenate([session.run(None, {"image": image[None]})[0] for image in images])


def in_litert(path: Path, images: Any) -> Any:
    run = Interpreter(model_path=str(path)).get_signature_runner()
    return np.concatenate([run(image=image[None].copy())["logits"] for image in images])


def quantize_in_onnx_runtime(model: Path, output: Path, images: Any) -> None:
    """With the same scheme: int8, weights by channel, and ranges from minimum to maximum."""
    feeds = ({"image": image[None]} for image in images)
    reader = argparse.Namespace(get_next=lambda: next(feeds, None))
    quantization.quantize_static(model, output, reader, per_channel=True)


def row(title: str, path: Path, got: Any, expected: Any) -> str:
    first = got.argmax(1)
    agrees = np.mean(first == expected.argmax(1))
    among_five = np.mean((np.argsort(expected)[:, -5:] == first[:, None]).any(1))
    error = np.sqrt(np.mean((got - expected) ** 2))
    return (
        f"| {title} | {path.stat().st_size / 1e6:.1f} | {agrees:.1%} | {among_five:.1%} "
        f"| {error:.3f} | {error / expected.std():.1%} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--converter", required=True)
    parser.add_argument("--model", type=Path, required=True, help='from "image" to "logits"')
    parser.add_argument("--packages", type=Path, help="holds scikit-image and scikit-learn")
    parser.add_argument("--photos", type=Path, help="a folder to use instead of their photographs")
    options = parser.parse_args()
    known, images = (
        from_folder(options.photos) if options.photos else from_packages(options.packages)
    )
    expected = in_onnx_runtime(options.model, images)
    print(
        f"{options.model.stem}: ranges from {len(known)} images, measured on {len(images)} others"
    )
    print("| Quantized by | MB | Same top-1 | In the source's top-5 | RMS of logits | Error |")
    print("| --- | --: | --: | --: | --: | --: |")
    with tempfile.TemporaryDirectory() as folder:
        data, exported, peer = (Path(folder, name) for name in ("a.npz", "a.tflite", "a.onnx"))
        np.savez(data, image=known)
        for mode, flags in (
            ("int8", ["--data", str(data), "--python", sys.executable]),
            ("dynamic", []),
        ):
            command = [options.converter, "export", str(options.model), "-q", "-o", str(exported)]
            subprocess.run([*command, "--quantize", mode, *flags], check=True)
            print(row(f"`--quantize {mode}`", exported, in_litert(exported, images), expected))
        quantize_in_onnx_runtime(options.model, peer, known)
        title = f"`quantize_static` of ONNX Runtime {onnxruntime.__version__}"
        print(row(title, peer, in_onnx_runtime(peer, images), expected))


if __name__ == "__main__":
    main()
