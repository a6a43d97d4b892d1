"""Running the binary on one mutation, and judging how it ended."""

from __future__ import annotations

import hashlib
import shlex
import shutil
import signal
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from random import Random

from mutation.byte_edits import edit_bytes
from mutation.cases import KERAS_ENDINGS, Case, holds_weights, is_tfjs
from mutation.graph_edits import edit_graph, holds_graph
from mutation.keras_edits import edit_keras
from mutation.tfjs_edits import edit_tfjs
from mutation.tflite_edits import edit_tflite

WITHIN_LIMITS = ["sh", "-c", 'ulimit -v 2097152; ulimit -t 10; ulimit -c 0; exec "$@"', "sh"]
ALLOWED_ENDINGS = {f"exit {code}" for code in (0, 2, 3, 4)}
OUTPUT = "written"


@dataclass
class Outcome:
    ending: str
    messages: str = ""
    # Of the file that was written.
    digest: bytes | None = None


def choose_command(case: Case, random: Random) -> list[str]:
    chance = random.random()
    if chance < 0.1:
        return ["inspect", *case.source_flags()]
    if chance < 0.2 and not case.is_tflite():
        return ["freeze", *case.source_flags(), "--output", OUTPUT]
    command = ["convert", *case.flags, "--output", OUTPUT]
    if "--opset" not in command and chance < 0.6:
        command += ["--opset", str(random.randint(7, 26))]
    others = ["--dequantize", "--dequantize", "--reset-state"] if case.is_tflite() else [""] * 3
    extra = random.choice(
        ["--no-optimize", "--inference-mode", "--expose-state", *others, *[""] * 6]
    )
    return [*command, extra] if extra and extra not in command else command


def edit_structure(file: Path, content: bytes, random: Random) -> tuple[bytes, str] | None:
    if file.suffix == ".tflite":
        return edit_tflite(content, random)
    if file.suffix in KERAS_ENDINGS:
        return edit_keras(content, random)
    return edit_tfjs(content, random) if is_tfjs(file) else edit_graph(file, content, random)


def damage(case: Case, random: Random) -> tuple[Path, bytes, str, bool]:
    """One of the files, its new content, what was done, and whether a checksum should show it."""
    endings = (".tflite", *KERAS_ENDINGS)
    graphs = [f for f in case.files if holds_graph(f) or is_tfjs(f) or f.suffix in endings]
    if graphs and random.random() < 0.7:
        file = random.choice(graphs)
        if edited := edit_structure(file, (case.folder / file).read_bytes(), random):
            return file, *edited, False
    file = random.choice(case.files)
    return file, *edit_bytes((case.folder / file).read_bytes(), random), holds_weights(file)


def lay_out(case: Case, folder: Path, changed: dict[Path, bytes]) -> None:
    for file in case.files:
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        if file in changed:
            (folder / file).write_bytes(changed[file])
        else:
            shutil.copyfile(case.folder / file, folder / file)


@dataclass
class Campaign:
    binary: Path
    cases: list[Case]
    seed: int
    findings: Path
    patience: float = 10
    intact_digests: dict[tuple[Case, str], bytes | None] = field(default_factory=dict)

    def execute(self, case: Case, changed: dict[Path, bytes], command: list[str]) -> Outcome:
        with tempfile.TemporaryDirectory() as name:
            lay_out(case, Path(name), changed)
            try:
                result = subprocess.run(
                    [*WITHIN_LIMITS, str(self.binary), *command],
                    cwd=name,
                    capture_output=True,
                    timeout=self.patience,
                )
            except subprocess.TimeoutExpired:
                return Outcome("time-out")
            code, output = result.returncode, Path(name, OUTPUT)
            return Outcome(
                f"exit {code}" if code >= 0 else signal.Signals(-code).name,
                result.stderr.decode(errors="replace"),
                hashlib.sha256(output.read_bytes()).digest() if output.exists() else None,
            )

    def intact_digest(self, case: Case, command: list[str]) -> bytes | None:
        key = case, shlex.join(command)
        if key not in self.intact_digests:
            self.intact_digests[key] = self.execute(case, {}, command).digest
        return self.intact_digests[key]

    def fault(
        self, case: Case, must_show: bool, command: list[str], outcome: Outcome
    ) -> str | None:
        if outcome.ending not in ALLOWED_ENDINGS:
            return outcome.ending
        if "more memory than" in outcome.messages:
            return "out of memory"
        if outcome.digest and outcome.ending != "exit 0":
            return "output despite a refusal"
        if outcome.digest and must_show:
            return (
                "damaged weights" if outcome.digest != self.intact_digest(case, command) else None
            )
        return None

    def run(self, number: int) -> tuple[str, str | None]:
        """How the run ended, and a line about it if it is a finding. Its files are then kept."""
        random = Random(f"{self.seed}/{number}")
        case = random.choice(self.cases)
        file, content, edits, must_show = damage(case, random)
        command = choose_command(case, random)
        outcome = self.execute(case, {file: content}, command)
        fault = self.fault(case, must_show, command, outcome)
        if fault is None:
            return outcome.ending, None
        kept = self.findings / f"{self.seed}-{number}"
        lay_out(case, kept, {file: content})
        (kept / "command").write_text(shlex.join(["tf2onnx-cpp", *command]) + "\n")
        error = outcome.messages.partition("error: ")[2].partition("\n")[0]
        return outcome.ending, f"{kept}: {fault} after {edits} in {case.folder / file}: {error}"
