"""The models to mutate."""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path

MODEL_FLAGS = ("--graphdef", "--input", "--checkpoint", "--saved-model")
SOURCE_FLAGS = (*MODEL_FLAGS, "--tflite", "--tfjs", "--keras", "--tag", "--bundle-model")
KERAS_ENDINGS = (".keras", ".h5")
TFLITE_ENDINGS = (".tflite", ".task")


@dataclass(frozen=True)
class Case:
    folder: Path
    # Relative to the folder.
    files: tuple[Path, ...]
    # What follows `convert`, when run in the folder.
    flags: tuple[str, ...]

    def source_flags(self) -> list[str]:
        """Those that only say where the model is."""
        if not self.flags[0].startswith("-"):
            return [self.flags[0]]
        pairs = zip(self.flags, self.flags[1:])
        return [word for pair in pairs if pair[0] in SOURCE_FLAGS for word in pair]

    def is_tflite(self) -> bool:
        return any(file.suffix in TFLITE_ENDINGS for file in self.files)


def is_tfjs(file: Path) -> bool:
    return file.name == "model.json"


def described_case(description: Path) -> Case:
    folder = description.parent
    files = (path for path in sorted(folder.rglob("*")) if path.is_file())
    parts = (path for path in files if path.suffix not in (".json", ".npz") or is_tfjs(path))
    return Case(
        folder,
        tuple(path.relative_to(folder) for path in parts),
        tuple(json.loads(description.read_text())["args"]),
    )


def find_cases(folder: Path) -> list[Case]:
    """Each folder with a case.json, whose `args` are the flags, and each model file at the top."""
    folder = folder.resolve()
    described = map(described_case, sorted(folder.rglob("case.json")))
    endings = (".pb", *KERAS_ENDINGS, *TFLITE_ENDINGS)
    files = (path for path in sorted(folder.iterdir()) if path.suffix in endings)
    bare = (Case(folder, (Path(path.name),), (path.name,)) for path in files)
    return [case for case in (*described, *bare) if case.files]


def holds_weights(file: Path) -> bool:
    """Whether it is part of a checkpoint or a .keras file, and so under a checksum."""
    endings = (".index", ".ckpt", ".keras")
    return ".data-" in file.name or file.suffix in endings or "-of-0" in file.name
