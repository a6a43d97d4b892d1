"""Data moves one way: see the table in docs/architecture.md."""

import re

import pytest
from harness.converter import ROOT

LAYERS = [
    "base",
    "ir",
    "onnx_ops",
    "loader",
    "normalize",
    "handlers",
    "optimizer",
    "targets",
    "reverse",
    "emitter",
    "api",
]
KNOW_PROTOBUF = ("loader/", "emitter/", "onnx_ops/libonnx.cc")
SOURCES = ROOT / "src"


def includes_of(folder):
    found = [
        (path.relative_to(SOURCES).as_posix(), header)
        for path in (SOURCES / folder).iterdir()
        for header in re.findall(r'^#include "(.+)"', path.read_text(), re.MULTILINE)
    ]
    assert found
    return found


def test_every_folder_has_a_place():
    assert {path.name for path in SOURCES.iterdir() if path.is_dir()} == {*LAYERS, "cli"}


@pytest.mark.parametrize("folder", [*LAYERS, "cli"])
def test_a_folder_includes_only_those_above_it(folder):
    forbidden = LAYERS if folder == "cli" else [*LAYERS[LAYERS.index(folder) + 1 :], "cli"]
    assert [pair for pair in includes_of(folder) if pair[1].split("/")[0] in forbidden] == []


@pytest.mark.parametrize("folder", [*LAYERS, "cli"])
def test_protobuf_stays_at_the_borders(folder):
    uses = [s for s, header in includes_of(folder) if re.search(r"^(google|onnx)/|\.pb\.h", header)]
    assert [source for source in uses if not source.startswith(KNOW_PROTOBUF)] == []
