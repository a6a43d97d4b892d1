"""Damage models at random, and report each run that does not end with a documented refusal."""

from __future__ import annotations

import argparse
import collections
import sys
from pathlib import Path

from mutation.cases import find_cases
from mutation.trials import Campaign


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tools/mutate", description=__doc__)
    parser.add_argument("folder", type=Path, help="holds folders with a case.json, or model files")
    parser.add_argument("--count", type=int, default=1000, help="how many mutations to run")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--first", type=int, default=0, help="the number of the first mutation")
    parser.add_argument("--findings", type=Path, default=Path("build/findings"))
    parser.add_argument(
        "--patience",
        type=float,
        default=10,
        help="seconds by the clock for a run, for a busy machine; CPU time stays limited to 10",
    )
    parser.add_argument("--binary", type=Path, required=True)
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    cases = find_cases(arguments.folder) if arguments.folder.is_dir() else []
    if not cases:
        sys.exit(f"{arguments.folder} holds no case.json and no model file")
    campaign = Campaign(
        arguments.binary.resolve(), cases, arguments.seed, arguments.findings, arguments.patience
    )
    endings: collections.Counter[str] = collections.Counter()
    findings = 0
    for number in range(arguments.first, arguments.first + arguments.count):
        ending, finding = campaign.run(number)
        endings[ending] += 1
        if finding:
            findings += 1
            print(finding, flush=True)
        if endings.total() % 1000 == 0 or endings.total() == arguments.count:
            counts = ", ".join(f"{name}: {count}" for name, count in sorted(endings.items()))
            print(f"{endings.total()} runs, {findings} findings; {counts}", flush=True)
    return 1 if findings else 0


sys.exit(main())
