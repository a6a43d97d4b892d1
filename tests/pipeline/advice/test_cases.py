"""The advice on each case that must be refused, in the folders that --cases names."""

import json
from pathlib import Path

from harness.advice import follow_advice
from harness.converter import run


def refused_cases(folder):
    files = sorted(Path(folder).resolve().rglob("case.json"))
    assert files, f"{folder} has no cases"
    return [file.parent for file in files if json.loads(file.read_text()).get("refuse")]


def pytest_generate_tests(metafunc):
    folders = metafunc.config.getoption("--cases", [])
    cases = [case for folder in folders for case in refused_cases(folder)]
    assert cases or not folders, f"{folders} have no case that is refused"
    metafunc.parametrize("case", cases, ids=lambda case: case.name)


def test_the_advice_works(case, judge):
    args = json.loads((case / "case.json").read_text())["args"]
    result = run("convert", *args, "--dry-run", cwd=case)
    assert result.returncode in (2, 3, 4)
    commands = follow_advice(args, result.stderr, judge, cwd=case)
    assert commands or "in place of yours" not in result.stderr
