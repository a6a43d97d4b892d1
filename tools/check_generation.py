"""Convert GPT-2's greedy generation loop, and compare its tokens and its speed with TensorFlow."""

from __future__ import annotations

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, Callable

import numpy as np
import onnxruntime
from numpy.typing import NDArray

Tokens = NDArray[np.int32]

REPOSITORY = "openai-community/gpt2"
PROMPT = "The ferry leaves at seven, unless"
NEW_TOKENS = 30
TIMED_RUNS = 3


def export(prompt: Tokens, folder: Path) -> None:
    """In a graph, transformers keeps a cache of fixed size, written by XlaDynamicUpdateSlice."""
    import tensorflow as tf
    import transformers

    network = transformers.TFGPT2LMHeadModel.from_pretrained(REPOSITORY)

    def generate(ids: Any) -> dict[str, Any]:
        tokens = network.generate(
            ids,
            attention_mask=tf.ones_like(ids),
            max_new_tokens=NEW_TOKENS,
            do_sample=False,
            use_cache=True,
            pad_token_id=network.config.eos_token_id,
        )
        return {"tokens": tokens}

    module = tf.Module()
    module.weights = list(network.weights)
    signature = [tf.TensorSpec(prompt.shape, tf.int32, "ids")]
    module.generate = tf.function(generate, input_signature=signature, jit_compile=True)
    unfinished = folder.with_suffix(".unfinished")
    shutil.rmtree(unfinished, ignore_errors=True)
    tf.saved_model.save(module, str(unfinished), module.generate)
    if b"XlaDynamicUpdateSlice" not in (unfinished / "saved_model.pb").read_bytes():
        sys.exit("error: the exported model does not update a cache")
    unfinished.rename(folder)


def timed(generate: Callable[[], Tokens]) -> tuple[Tokens, float]:
    """The tokens, and the best rate. The first run, in which XLA compiles, does not count."""
    tokens = generate()
    seconds = []
    for _ in range(TIMED_RUNS):
        start = time.perf_counter()
        generate()
        seconds.append(time.perf_counter() - start)
    return tokens, NEW_TOKENS / min(seconds)


def in_tensorflow(folder: Path, prompt: Tokens) -> tuple[Tokens, float]:
    import tensorflow as tf

    model = tf.saved_model.load(str(folder))
    return timed(lambda: model.generate(prompt)["tokens"].numpy())


def in_onnx_runtime(path: Path, prompt: Tokens) -> tuple[Tokens, float]:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    return timed(lambda: session.run(["tokens"], {"ids": prompt})[0])


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="tools/check_generation",
        description=__doc__,
        epilog="Other flags, such as --opset 23, go to the converter.",
        allow_abbrev=False,
    )
    parser.add_argument("--converter", type=Path, required=True, help="the binary")
    parser.add_argument("--folder", type=Path, required=True, help="where the export is kept")
    arguments, flags = parser.parse_known_args()
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(REPOSITORY)
    prompt = np.array([tokenizer.encode(PROMPT)], np.int32)
    folder = arguments.folder / f"gpt2-generate-{prompt.size}-{NEW_TOKENS}"
    if not folder.exists():
        export(prompt, folder)
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "model.onnx"
        command = [arguments.converter, "convert", folder, "-q", "--output", path]
        if subprocess.run([*map(str, command), *flags]).returncode != 0:
            return 1
        results = {"ONNX Runtime": in_onnx_runtime(path, prompt)}
    results["TensorFlow"] = in_tensorflow(folder, prompt)
    for runtime, (tokens, rate) in results.items():
        print(f"{runtime:12} {rate:6.1f} tokens/s  {tokenizer.decode(tokens[0])!r}")
    got, expected = (tokens for tokens, _ in results.values())
    if expected.size != prompt.size + NEW_TOKENS or not np.array_equal(got, expected):
        print("the tokens DIFFER")
        return 1
    print(f"the {NEW_TOKENS} new tokens are the same")
    return 0


if __name__ == "__main__":
    sys.exit(main())
