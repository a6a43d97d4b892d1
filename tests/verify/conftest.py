import json
from pathlib import Path

import pytest
from harness.converter import run
from harness.warm_python import warm_python


@pytest.fixture(scope="session")
def python():
    with warm_python() as program:
        yield program


@pytest.fixture
def verify(python):
    """Runs `verify`, or with `--verify` `convert`, and adds the report's fields to the result."""

    def verify(*args, exit_code=0):
        command = "convert" if "--verify" in args else "verify"
        result = run(command, *args, "--python", python, "--report", "report.json")
        assert result.returncode == exit_code, result.stdout + result.stderr
        result.report = json.loads(Path("report.json").read_text())
        result.found = result.report["verification"]
        if result.found:
            result.verdicts = [output["verdict"] for output in result.found["outputs"]]
            result.layers = [layer["source_tensor"] for layer in result.found["layers"]]
        return result

    return verify
