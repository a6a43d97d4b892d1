import subprocess
import sys

from harness.converter import NEWEST_OPSET, ROOT, convert, refusal
from list_kernels import loads


def test_embedded_tables_are_what_the_pinned_judges_say():
    # In a process of its own, as TensorFlow registers more ops once its TFLite converter has run.
    command = [sys.executable, ROOT / "tools/generate_tables.py", "--check"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_convert_writes_every_opset_that_the_newest_runtime_loads():
    assert loads(NEWEST_OPSET)
    assert not loads(NEWEST_OPSET + 1)
    model = ROOT / "examples/tiny_cnn.pb"
    for opset in range(7, NEWEST_OPSET + 1):
        assert convert(model, "--opset", opset).session.get_outputs()
    assert f"to {NEWEST_OPSET}," in refusal(2, model, "--opset", NEWEST_OPSET + 1)
