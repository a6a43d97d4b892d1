import subprocess
import sys

from harness.converter import ROOT


def test_embedded_tables_are_what_the_pinned_judges_say():
    # In a process of its own, as TensorFlow registers more ops once its TFLite converter has run.
    command = [sys.executable, ROOT / "tools/generate_tables.py", "--check"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
