"""Calls functions in a long-lived child process, so that an abort costs one call only."""

from __future__ import annotations

import multiprocessing
import os
import subprocess
import sys
import traceback
from collections.abc import Callable, Mapping
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

Result = TypeVar("Result")


class WorkerLost(Exception):
    """The process ended or hung. The next call starts another."""


class Child(NamedTuple):
    connection: Connection
    wait: Callable[[], int | None]
    kill: Callable[[], None]


class Worker:
    def __init__(
        self,
        python: str = sys.executable,
        patience_seconds: float = 120,
        environment: Mapping[str, str] | None = None,
    ) -> None:
        root = Path(__file__).resolve().parents[2]
        packages = os.pathsep.join(str(root / name) for name in ("tools", "python"))
        self._environment = {**os.environ, "PYTHONPATH": packages, **(environment or {})}
        self._python = python
        self._patience_seconds = patience_seconds
        self._child: Child | None = None

    def call(self, function: Callable[..., Result], *arguments: Any) -> Result:
        """Gives or raises what the function does. The child imports it by its name."""
        connection, wait, _ = self._child = self._child or self._start()
        try:
            connection.send((function, arguments))
            if not connection.poll(self._patience_seconds):
                self.close()
                raise WorkerLost("it does not end")
            result: Result
            result, error = connection.recv()
        except (EOFError, ConnectionError) as lost:
            status = wait()
            self.close()
            raise WorkerLost(f"it ends its process with status {status}") from lost
        if error:
            raise error
        return result

    def close(self) -> None:
        if self._child:
            child, self._child = self._child, None
            child.connection.close()
            child.kill()
            child.wait()

    def _start(self) -> Child:
        ours, theirs = multiprocessing.Pipe()
        with theirs:
            process = subprocess.Popen(
                [self._python, "-m", __name__, str(theirs.fileno())],
                pass_fds=[theirs.fileno()],
                env=self._environment,
                stderr=subprocess.DEVNULL,
            )
        return Child(ours, process.wait, process.kill)


class ForkedWorker(Worker):
    """Starts again at once, as a copy of a process that has imported a slow module."""

    def __init__(self, module: str) -> None:
        super().__init__()
        self._module = module

    def _start(self) -> Child:
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload([self._module])
        ours, theirs = context.Pipe()
        process = context.Process(target=serve_quietly, args=[theirs], daemon=True)
        with theirs:
            process.start()

        def wait() -> int | None:
            process.join()
            return process.exitcode

        return Child(ours, wait, process.kill)


def serve_quietly(connection: Connection) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    serve(connection)


def serve(connection: Connection) -> None:
    while True:
        try:
            function, arguments = connection.recv()
            connection.send((function(*arguments), None))
        except EOFError:
            return
        except Exception as error:
            # The traceback does not survive pickling, but attributes do.
            vars(error)["__notes__"] = [traceback.format_exc()]
            connection.send((None, error))


if __name__ == "__main__":
    serve(Connection(int(sys.argv[1])))
