"""Convert pretrained models from Hugging Face, and compare them with TensorFlow at two sizes."""

from __future__ import annotations

import argparse
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray

Arrays = dict[str, NDArray[Any]]

# Of the largest error, as a share of the output's largest value.
TOLERANCE = 1e-4
FP16_TOLERANCE = 2e-2
SENTENCES = [
    "The ferry leaves at seven, unless the fog is too thick to see the far shore.",
    "Bread needs time.",
    "She counted the boxes twice and still found one more than the list allowed for.",
]


def texts(repository: str) -> list[Arrays]:
    """One sentence, and a padded batch of longer texts."""
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(repository)
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    batches = [SENTENCES[:1], [" ".join([sentence] * 4) for sentence in SENTENCES]]
    encoded = [tokenizer(batch, padding=True, return_tensors="np") for batch in batches]
    return [{name: ids.astype(np.int32) for name, ids in batch.items()} for batch in encoded]


def images(*shapes: tuple[int, ...]) -> Callable[[str], list[Arrays]]:
    """Seeded noise, in the range of a normalized photograph."""
    random = np.random.default_rng(0)
    return lambda _: [{"pixel_values": random.uniform(-1, 1, s).astype(np.float32)} for s in shapes]


@dataclass(frozen=True)
class Pretrained:
    repository: str
    class_name: str
    make_inputs: Callable[[str], list[Arrays]]


MODELS = {
    "bert": Pretrained("google-bert/bert-base-uncased", "TFBertForMaskedLM", texts),
    "gpt2": Pretrained("openai-community/gpt2", "TFGPT2LMHeadModel", texts),
    "resnet": Pretrained(
        "microsoft/resnet-50",
        "TFResNetForImageClassification",
        images((1, 3, 224, 224), (2, 3, 160, 288)),
    ),
    # Its position embeddings fix the size of an image.
    "vit": Pretrained(
        "google/vit-base-patch16-224",
        "TFViTForImageClassification",
        images((1, 3, 224, 224), (3, 3, 224, 224)),
    ),
}


def export(model: Pretrained, folder: Path) -> None:
    """Writes the SavedModel, the inputs, and what TensorFlow makes of them."""
    import tensorflow as tf
    import transformers

    network = getattr(transformers, model.class_name).from_pretrained(model.repository)
    small, large = model.make_inputs(model.repository)
    signature = {
        name: tf.TensorSpec(
            [a if a == b else None for a, b in zip(array.shape, large[name].shape)],
            array.dtype,
            name,
        )
        for name, array in small.items()
    }
    serve = tf.function(lambda inputs: network.serving_output(network(inputs)))
    trace = serve.get_concrete_function(signature)
    unfinished = folder.with_suffix(".unfinished")
    shutil.rmtree(unfinished, ignore_errors=True)
    network.save(unfinished / "model", include_optimizer=False, signatures=trace, save_traces=False)
    for index, inputs in enumerate([small, large]):
        outputs = {name: value.numpy() for name, value in trace(inputs).items()}
        np.savez(unfinished / f"inputs{index}.npz", allow_pickle=False, **inputs)
        np.savez(unfinished / f"outputs{index}.npz", allow_pickle=False, **outputs)
    unfinished.rename(folder)


def error_of(session: onnxruntime.InferenceSession, inputs: Arrays, expected: Arrays) -> float:
    errors = [
        np.abs(got - want).max() / np.abs(want).max() if got.shape == want.shape else np.inf
        for got, want in zip(session.run(list(expected), inputs), expected.values())
    ]
    return float(np.max(errors))


def check(folder: Path, converter: Path, flags: list[str]) -> bool:
    """Prints a row for each size, and returns whether all are within the tolerance."""
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "model.onnx"
        command = [converter, "convert", folder / "model", "-q", "--output", path]
        if subprocess.run([*map(str, command), *flags]).returncode != 0:
            return False
        nodes = len(onnx.load(path).graph.node)
        megabytes = path.stat().st_size / 1e6
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    passed = True
    for index in range(2):
        inputs = dict(np.load(folder / f"inputs{index}.npz"))
        error = error_of(session, inputs, dict(np.load(folder / f"outputs{index}.npz")))
        matches = error <= (FP16_TOLERANCE if "--fp16" in flags else TOLERANCE)
        size = "x".join(map(str, next(iter(inputs.values())).shape))
        print(
            f"{folder.name:7} {nodes:5} nodes {megabytes:5.0f} MB  input {size:12}",
            f"error {error:.1e}  {'ok' if matches else 'DIFFERS'}",
            flush=True,
        )
        passed = passed and matches
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="tools/check_pretrained",
        description=__doc__,
        epilog="Other flags, such as --opset 18 or --fp16, go to the converter.",
        allow_abbrev=False,
    )
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--converter", type=Path, required=True, help="the binary")
    parser.add_argument("--folder", type=Path, required=True, help="where the exports are kept")
    arguments, flags = parser.parse_known_args()
    results = []
    for name in arguments.models:
        folder = arguments.folder / name
        if not folder.exists():
            export(MODELS[name], folder)
        results.append(check(folder, arguments.converter, flags))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
