"""Each node test of onnx matches or is refused for a stated reason. The docs give the counts."""

import collections
import re

import onnx
import pytest
from harness.converter import ROOT
from harness.node_test_refusals import LACKING_IN_TFLITE, LACKING_OPS
from harness.node_tests import listed_ops, node_tests, outcome_of


@pytest.mark.parametrize(
    ("target", "row"),
    [("saved-model", "SavedModel"), ("graphdef", "GraphDef"), ("tflite", "TFLite")],
)
def test_none_is_wrong(target, row):
    outcomes, faults = collections.Counter(), []
    for test in node_tests():
        try:
            outcomes[outcome_of(test, target)] += 1
        except Exception as error:
            faults.append(f"{test.name}: {' '.join(str(error).split())[:400]}")
    assert not faults, "\n".join(faults)
    [cells] = re.findall(rf"^\| {row} \|([\d,| ]+)$", (ROOT / "docs/export.md").read_text(), re.M)
    counts = [int(count) for count in re.findall(r"\d+", cells.replace(",", ""))]
    kinds = ("pass", "op", "type", "limit")
    assert counts == [len(listed_ops(target)), *(outcomes[kind] for kind in kinds)]


def test_the_ops_that_may_be_refused_are_not_listed():
    assert all(map(onnx.defs.has, LACKING_OPS))
    assert not LACKING_OPS & listed_ops("saved-model")
    assert listed_ops("saved-model") - listed_ops("tflite") == LACKING_IN_TFLITE
