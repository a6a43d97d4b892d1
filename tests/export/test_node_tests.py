"""Each node test of the onnx package matches or is refused, and the docs give the counts."""

import collections
import re

import pytest
from harness.converter import ROOT
from harness.node_tests import FOLDERS, limits_of, outcome_of


@pytest.mark.parametrize(
    ("target", "row", "fewest_ops"),
    [("saved-model", "SavedModel", 130), ("graphdef", "GraphDef", 130), ("tflite", "TFLite", 90)],
)
def test_none_is_wrong(target, row, fewest_ops):
    limits = limits_of(target)
    outcomes, faults = collections.Counter(), {}
    for folder in FOLDERS:
        try:
            outcomes[outcome_of(folder, target, limits)] += 1
        except Exception as error:
            faults[folder.name] = str(error)
    assert faults == {}
    assert len(limits) >= fewest_ops
    [cells] = re.findall(rf"^\| {row} \|([\d,| ]+)$", (ROOT / "docs/export.md").read_text(), re.M)
    counts = [int(count) for count in re.findall(r"\d+", cells.replace(",", ""))]
    assert counts == [len(limits), *(outcomes[each] for each in ("pass", "op", "type", "limit"))]
