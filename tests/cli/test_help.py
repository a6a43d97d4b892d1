"""--help, --version and completion."""

import re
import shlex
import subprocess

import pytest
from harness.converter import NEWEST_OPSET, run


@pytest.mark.parametrize("command", ["convert", "verify", "freeze", "inspect"])
def test_the_examples_in_the_help_are_valid(command):
    examples = re.findall(rf"^ +tf2onnx-cpp ({command} .*)", run(command, "--help").stdout, re.M)
    assert examples
    for example in examples:
        # They get as far as their files.
        assert run(*shlex.split(example)).returncode == 3, example


def test_the_version_has_opsets_and_libraries():
    text = run("--version").stdout
    assert re.match(r"tf2onnx-cpp \d+\.\d+\.\d+\n", text)
    assert f"opsets 7 to {NEWEST_OPSET}" in text
    assert re.search(r"ONNX 1\.\d+.*, Protocol Buffers \d+.*, Abseil \d+", text)


@pytest.mark.parametrize(
    ("words", "offered"),
    [
        ("co", "convert completion"),
        ("convert --sav", "--saved-model --save-data"),
        ("inspect model.pb --js", "--json"),
        ("convert --js", ""),
        ("convert mod", ""),
    ],
)
def test_bash_completes(words, offered):
    script = f"""{run("completion", "bash").stdout}
        COMP_WORDS=(tf2onnx-cpp {words}) COMP_CWORD={len(words.split())}
        _tf2onnx_cpp; echo "${{COMPREPLY[*]}}" """
    assert subprocess.check_output(["bash", "-c", script], text=True).strip() == offered


def test_an_unknown_shell_is_told_the_known_ones():
    result = run("completion", "tcsh")
    assert (result.returncode, "zsh" in result.stderr) == (2, True)
