"""Compare random graphs with their own framework, and shrink each failure to a test."""

from __future__ import annotations

import argparse
import collections
import os
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

from random_graphs.campaign import DIRECTIONS, Campaign, summary
from random_graphs.keras_models.campaign import KerasCampaign
from random_graphs.verdicts import Outcome, Verdict
from random_graphs.worker import Worker, WorkerLost


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tools/check_random", description=__doc__)
    parser.add_argument("command", choices=[*DIRECTIONS, "keras"])
    parser.add_argument("--count", type=int, default=500, help="how many graphs to try")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--first", type=int, default=0, help="the number of the first graph")
    parser.add_argument("--jobs", type=int, default=os.cpu_count() or 1)
    parser.add_argument(
        "--shrink", type=int, default=3, help="how many failures of each kind become tests"
    )
    parser.add_argument(
        "--also",
        action="append",
        default=[],
        choices=["refused", "set aside"],
        help="treat these graphs as failures when printing and shrinking",
    )
    parser.add_argument("--binary", type=Path, required=True)
    arguments = parser.parse_args()
    if min(arguments.count, arguments.jobs) < 1 or min(arguments.seed, arguments.first) < 0:
        parser.error("--count and --jobs start at 1, --seed and --first at 0")
    return arguments


class Driver:
    def __init__(self, arguments: argparse.Namespace) -> None:
        binary = arguments.binary.resolve()
        self.campaign = (
            KerasCampaign(binary, arguments.seed)
            if arguments.command == "keras"
            else Campaign(arguments.command, binary, arguments.seed)
        )
        self.numbers: Iterator[int] = iter(
            range(arguments.first, arguments.first + arguments.count)
        )
        self.outcomes: list[Outcome] = []
        self._most_shrunk: int = arguments.shrink
        self._shown = {v for v in Verdict if v.harm > Verdict.REFUSED.harm}
        self._shown.update(map(Verdict, arguments.also))
        self._seen: collections.Counter[tuple[Verdict, str]] = collections.Counter()

    def work(self) -> None:
        with closing(Worker(patience_seconds=900)) as worker:
            for number in self.numbers:
                outcome = self._run(worker, number)
                self.outcomes.append(outcome)
                if outcome.verdict in self._shown:
                    print(self._report(worker, number, outcome), flush=True)

    def _run(self, worker: Worker, number: int) -> Outcome:
        """What is under test has processes of its own, so a lost worker is the source's fault."""
        # The first loss may come from memory that an earlier graph has damaged.
        with suppress(WorkerLost):
            return worker.call(self.campaign.run, number)
        try:
            return worker.call(self.campaign.run, number)
        except WorkerLost:
            return Outcome(Verdict.SET_ASIDE, "its own framework aborts or hangs")

    def _report(self, worker: Worker, number: int, outcome: Outcome) -> str:
        line = f"# Graph {number}, {outcome.verdict.value}: {outcome.reason}"
        self._seen[outcome.verdict, outcome.reason] += 1
        if self._seen[outcome.verdict, outcome.reason] > self._most_shrunk:
            return line
        try:
            return "\n" + worker.call(self.campaign.shrunk_test, number, outcome)
        except WorkerLost:
            return f"{line}; its own framework aborts while it is shrunk"


def main() -> int:
    arguments = parse_arguments()
    driver = Driver(arguments)
    with ThreadPoolExecutor(arguments.jobs) as pool:
        try:
            for job in [pool.submit(driver.work) for _ in range(arguments.jobs)]:
                job.result()
        finally:
            # After an error or an interrupt, this leaves the other jobs nothing to do.
            collections.deque(driver.numbers, maxlen=0)
    print(summary(driver.outcomes))
    return 1 if any(outcome.verdict.is_fault for outcome in driver.outcomes) else 0


sys.exit(main())
