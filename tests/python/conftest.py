import os
import subprocess
import sys

import pytest
from harness.converter import ROOT


@pytest.fixture
def module():
    """Runs `python -m`."""

    def module(name, *args):
        environment = {**os.environ, "PYTHONPATH": str(ROOT / "python")}
        command = [sys.executable, "-m", name, *map(str, args)]
        return subprocess.run(command, capture_output=True, text=True, env=environment, timeout=300)

    return module
