import os
import pty
import select
import subprocess
import time
from pathlib import Path

import pytest
from harness.converter import BINARY, ROOT

MODEL = ROOT / "examples/tiny_cnn.pb"


def start_slow_conversion(stderr, *flags):
    """It waits for its model, which comes through a pipe."""
    os.mkfifo("pipe.pb")
    command = [BINARY, "convert", "--graphdef", "pipe.pb", *flags]
    process = subprocess.Popen(command, stderr=stderr, env={**os.environ, "TERM": "xterm"})
    return process, Path("pipe.pb").open("wb")


def finish(conversion):
    process, pipe = conversion
    with pipe:
        pipe.write(MODEL.read_bytes())
    assert process.wait(60) == 0


def read_all(terminal, wait):
    text = b""
    while select.select([terminal], [], [], 0 if text else wait)[0]:
        text += os.read(terminal, 4096)
    return text.decode()


def as_displayed(line):
    shown = ""
    for part in line.split("\r"):
        shown = part + shown[len(part) :]
    return shown.rstrip()


def test_a_terminal_shows_a_bar_and_keeps_no_trace_of_it():
    terminal, stderr = pty.openpty()
    conversion = start_slow_conversion(stderr)
    text = read_all(terminal, wait=60)
    finish(conversion)
    assert text.startswith("\rreading    [")
    screen = "\n".join(map(as_displayed, (text + read_all(terminal, wait=0)).split("\n")))
    assert "pipe.onnx" in screen
    assert "#" not in screen


@pytest.mark.parametrize("quiet", [False, True])
def test_a_log_or_a_quiet_run_gets_no_bar(quiet):
    reader, stderr = pty.openpty() if quiet else os.pipe()
    conversion = start_slow_conversion(stderr, *["-q"] * quiet)
    time.sleep(1.5)
    finish(conversion)
    assert "#" not in read_all(reader, wait=0)
