"""Whatever happens, and whenever, the output is the earlier one or the new one, whole."""

import contextlib
import ctypes
import itertools
import os
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from harness.converter import BINARY, ROOT, convert, run
from harness.graphs import Frozen, floats

INJECTOR = ROOT / "build/release/tests/libfault_injector.so"
OUT = Path("out")
FORMS = {
    "one file": ["convert", "--output", "out/model.onnx"],
    "data file": ["convert", "--output", "out/model.onnx", "--external-data"],
    "zip": ["convert", "--output", "out/model.zip", "--large_model"],
    "frozen": ["freeze", "--output", "out/model.pb"],
    "tflite": ["export", "--output", "out/model.tflite"],
    "saved model": ["export", "--to", "saved-model", "--output", "out/model"],
}
each_form = pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)


def network(seed):
    # The second weight is large enough to be written straight from the mapped file.
    first, second = floats(40, 512, seed=seed), floats(512, 520, seed=seed)
    return Frozen(lambda x: tf.tanh(x @ first * 2) @ second, floats(2, 40))


def contents():
    """A folder shows only if it is empty."""
    paths = (path for path in OUT.rglob("*") if path.is_file() or not any(path.iterdir()))
    return {str(path.relative_to(OUT)): path.is_file() and path.read_bytes() for path in paths}


def restore(files):
    shutil.rmtree(OUT, ignore_errors=True)
    OUT.mkdir()
    for name, content in files.items():
        (OUT / name).parent.mkdir(exist_ok=True)
        (OUT / name).write_bytes(content)


def outputs_of(form, *names):
    """Saves a model under each name, and gives the files that each converts to."""
    outputs = []
    for seed, name in enumerate(names):
        source = network(seed).save()
        Path(convert(source).path if form[0] == "export" else source).rename(name)
        restore({})
        assert run(*form, name).returncode == 0
        outputs.append(contents())
    return outputs


def start(arguments, **fault):
    faults = {f"FAULT_{name.upper()}": str(int(value)) for name, value in fault.items()}
    return subprocess.Popen(
        [BINARY, *arguments, "-q"],
        env={**os.environ, "LD_PRELOAD": str(INJECTOR), **faults},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        # A shell starts a job in the background with SIGINT ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def at_each_moment(arguments, earlier, **fault):
    """Gives a process for each call on a file that it makes, once the fault has struck there."""
    for moment in itertools.count(1):
        restore(earlier)
        with start(arguments, at=moment, **fault) as process:
            if not process.stdout.read(len("fault")):
                assert moment > 3
                return
            if fault.get("signal") == signal.SIGSTOP:
                os.waitpid(process.pid, os.WUNTRACED)
            try:
                yield process
            finally:
                process.kill()


@each_form
@pytest.mark.parametrize("no_proc", [False, True])
@pytest.mark.parametrize("replacing", [False, True])
def test_a_full_disk_changes_nothing(form, no_proc, replacing):
    old, new = outputs_of(form, "old.pb", "new.pb")
    old = old if replacing else {}
    codes = set()
    for process in at_each_moment([*form, "new.pb"], old, no_proc=no_proc):
        codes.add(process.wait())
        assert contents() == (old if process.returncode else new)
        assert ("free some space" in process.stderr.read()) == (process.returncode == 6)
    assert codes == {0, 6}


@each_form
@pytest.mark.parametrize("no_proc", [False, True])
@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_one_output_and_nothing_else(form, no_proc, sent):
    old, new = outputs_of(form, "old.pb", "new.pb")
    for process in at_each_moment([*form, "new.pb"], old, signal=sent, no_proc=no_proc):
        assert process.wait() == -sent
        assert contents() in (old, new)


@each_form
def test_a_kill_leaves_one_output_whole(form):
    old, new = outputs_of(form, "old.pb", "new.pb")
    for process in at_each_moment([*form, "new.pb"], old, signal=signal.SIGKILL):
        assert process.wait() == -signal.SIGKILL
        assert any(whole.items() <= contents().items() for whole in (old, new))


def test_a_kill_leaves_no_trace_of_a_first_output():
    form = FORMS["one file"]
    (new,) = outputs_of(form, "new.pb")
    for process in at_each_moment([*form, "new.pb"], {}, signal=signal.SIGKILL):
        process.wait()
        assert contents() in ({}, new)


@pytest.mark.parametrize("rival", ["old.pb", "other.pb"])
def test_two_conversions_to_one_path(rival):
    form = FORMS["data file"]
    old, new, other = outputs_of(form, "old.pb", "new.pb", "other.pb")
    for first in at_each_moment([*form, "new.pb"], old, signal=signal.SIGSTOP):
        with start([*form, rival]) as second:
            # It gets through, or waits for its turn.
            with contextlib.suppress(subprocess.TimeoutExpired):
                second.wait(0.5)
            first.send_signal(signal.SIGCONT)
            assert (first.wait(), second.wait()) == (0, 0)
        assert contents() in (new, old if rival == "old.pb" else other)


@each_form
@pytest.mark.parametrize("change", ["shrinks", "is rewritten"])
def test_an_input_that_changes_is_an_error(form, change):
    old, new = outputs_of(form, "old.pb", "new.pb")
    codes = set()
    shutil.copy("new.pb", "input.pb")
    for process in at_each_moment([*form, "input.pb"], old, signal=signal.SIGSTOP):
        is_mapped = "input.pb" in Path(f"/proc/{process.pid}/maps").read_text()
        if is_mapped and change == "shrinks":
            os.truncate("input.pb", 5000)
        elif is_mapped:
            shutil.copy("old.pb", "input.pb")
        process.send_signal(signal.SIGCONT)
        codes.add(process.wait())
        assert contents() == (old if process.returncode else new)
        assert ("input.pb changed" in process.stderr.read()) == (process.returncode == 3)
        shutil.copy2("new.pb", "input.pb")
    assert codes == {0, 3}


def test_a_shard_that_shrinks_is_an_error():
    module = tf.Module()
    module.weight = tf.Variable(np.ones((600, 600), "f"))
    function = tf.function(lambda x: x @ module.weight).get_concrete_function(floats(1, 600))
    tf.saved_model.save(module, "saved", function)
    (shard,) = Path("saved/variables").glob("*.data-*")
    whole, messages = shard.read_bytes(), set()
    for process in at_each_moment([*FORMS["one file"], "saved"], {}, signal=signal.SIGSTOP):
        os.truncate(shard, 0)
        process.send_signal(signal.SIGCONT)
        assert (process.wait(), bool(contents())) in ((0, True), (3, False))
        messages.add(process.stderr.read())
        shard.write_bytes(whole)
    assert any(f"{shard} changed" in message for message in messages)


def limit_file_size():
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))


def make_read_only():
    for folder in OUT.glob("**/"):
        folder.chmod(0o555)
    drop_capability, override_permissions = 24, 1  # Or root would write all the same.
    ctypes.CDLL(None).prctl(drop_capability, override_permissions, 0, 0, 0)


@each_form
@pytest.mark.parametrize(
    ("obstacle", "way_out"), [(limit_file_size, "ulimit -f"), (make_read_only, "may write to")]
)
def test_what_the_system_forbids_changes_nothing(form, obstacle, way_out):
    _, earlier = outputs_of(form, "new.pb", "old.pb")
    result = run(*form, "new.pb", preexec_fn=obstacle)
    for folder in OUT.glob("**/"):
        folder.chmod(0o755)
    assert (result.returncode, contents()) == (6, earlier)
    assert way_out in result.stderr


@pytest.mark.parametrize(
    ("output", "way_out"),
    [("/dev/full", "free some space"), (".", "name of a file"), ("new/", "name of a file")],
)
def test_an_output_that_is_no_place_for_a_file(output, way_out):
    result = run("convert", network(0).save(), "--output", output)
    assert result.returncode == 6
    assert way_out in result.stderr


def test_a_link_to_a_file_that_is_not_there_yet_stays_a_link():
    OUT.mkdir()
    Path("latest.onnx").symlink_to("out/model.onnx")
    assert run("convert", network(0).save(), "--output", "latest.onnx").returncode == 0
    assert Path("latest.onnx").is_symlink()
    assert list(contents()) == ["model.onnx"]
