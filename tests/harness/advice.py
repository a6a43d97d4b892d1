"""Runs the commands that a refusal advises, as a user who pastes them would."""

import re
import shlex
import tempfile
from pathlib import Path

import onnx

from harness.converter import Model, run

PORT_FLAGS = {
    f"--{pattern.format(side)}"
    for side in ("inputs", "outputs")
    for pattern in ("{}", "{}-as-nchw", "rename-{}")
}
# Flags on a line of their own, with a remark in brackets; or flags that end a sentence.
LISTED = re.compile(r"^  (--(?:inputs|outputs|concrete_function) .*?)(?:  \(.*\))?$", re.MULTILINE)
IN_A_SENTENCE = re.compile(
    r"(?:use|as in) (--(?:opset|allow-float32|custom-ops|extra_opset|batch|reset-state|target"
    r"|features-as-inputs)\b.*?)\.?$",
    re.MULTILINE,
)
IN_A_CLAUSE = re.compile(r"; with (--reset-state), ")


def advised_flags(message):
    patterns = (LISTED, IN_A_SENTENCE, IN_A_CLAUSE)
    return [shlex.split(flags) for pattern in patterns for flags in pattern.findall(message)]


def with_flags(args, flags):
    """The new flags take the place of their namesakes, and a cut that of all flags for ports."""
    replaced = {flag for flag in flags if flag.startswith("--")} - {
        "--custom-ops",
        "--extra_opset",
        "--allow-float32",
        "--reset-state",
        "--features-as-inputs",
    }
    if replaced & PORT_FLAGS:
        replaced |= PORT_FLAGS
    replaced = {flag.replace("_", "-") for flag in replaced}
    kept, words = [], iter(map(str, args))
    for word in words:
        name, equals, _ = word.partition("=")
        if name.replace("_", "-") not in replaced:
            kept.append(word)
        elif not equals:
            next(words)
    return [*kept, *flags]


def check(path):
    model = Model(path)
    for port in [*model.proto.graph.input, *model.proto.graph.output]:
        port.type.tensor_type.shape.SetInParent()  # The checker insists on ranks.
    onnx.checker.check_model(model.proto)
    if {opset.domain for opset in model.proto.opset_import} <= {
        "",
        "ai.onnx.ml",
        "ai.onnx.contrib",
    }:
        assert [output.name for output in model.session.get_outputs()] == list(model.outputs)


def follow_advice(args, message, verify_with=None, cwd=None):
    """Returns the commands. With a Python in `verify_with`, TensorFlow judges each model too."""
    commands = [with_flags(args, flags) for flags in advised_flags(message)]
    for command in commands:
        # Nobody here provides a custom op.
        verifies = verify_with is not None and "--custom-ops" not in command
        verify = ["--verify", "--python", verify_with] if verifies else []
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "advised.onnx")
            result = run("convert", *command, *verify, "--output", path, cwd=cwd)
            # Not every part takes random inputs: two of them may need the same length, say.
            lacks_data = result.returncode == 2 and "inputs that were made up" in result.stderr
            assert result.returncode == 0 or lacks_data, (
                f"{message}\n{shlex.join(command)}\n{result.stderr}"
            )
            check(path)
    return commands
