"""The node tests that ship with the onnx package, as a judge of `export`."""

import json
import re
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, numpy_helper

from harness.converter import nodes_of, run
from harness.exports import try_export

FOLDERS = sorted((Path(onnx.__file__).parent / "backend/test/data/node").iterdir())
BASIC_TYPES = {TensorProto.FLOAT, TensorProto.INT32, TensorProto.INT64, TensorProto.BOOL}


def limits_of(target):
    listed = json.loads(run("ops", "--to", target, "--json").stdout)["ops"]
    return {op["name"]: op["limits"] for op in listed}


def arrays_in(folder, side, values):
    paths = (folder / f"test_data_set_0/{side}_{i}.pb" for i in range(len(values)))
    arrays = (numpy_helper.to_array(onnx.load_tensor(path)) for path in paths)
    return {value.name: array for value, array in zip(values, arrays)}


def assert_passes(model, folder, graph):
    """With the tolerances of onnx's own test runner."""
    results = model(arrays_in(folder, "input", graph.input))
    for name, want in arrays_in(folder, "output", graph.output).items():
        got = results[name]
        assert (got.dtype, got.shape) == (want.dtype, want.shape)
        if want.dtype.kind in "iubO":
            np.testing.assert_array_equal(got, want)
        else:
            rtol = 2**-6 if want.dtype.name == "bfloat16" else 1e-3
            np.testing.assert_allclose(got.astype("d"), want.astype("d"), rtol, atol=1e-7)


def has_only_basic_types(graph):
    casts = (node for node in graph.node if node.op_type == "Cast")
    types = {
        attribute.i for node in casts for attribute in node.attribute if attribute.name == "to"
    }
    types |= {value.type.tensor_type.elem_type for value in [*graph.input, *graph.output]}
    return types <= BASIC_TYPES


def outcome_of(folder, target, limits):
    """Why the test is refused, or "pass". Fails if it is wrong, or refused without cause."""
    proto = onnx.load(folder / "model.onnx")
    result, report, model = try_export(folder / "model.onnx", target)
    if result.returncode == 0:
        assert_passes(model, folder, proto.graph)
        return "pass"
    assert result.returncode == 4, result.stderr
    if any(node.domain or node.op_type not in limits for node in nodes_of(proto.graph)):
        return "op"
    if not has_only_basic_types(proto.graph):
        return "type"
    if proto.opset_import[0].version < 7:
        return "limit"
    assert report["unsupported_ops"], result.stderr
    has_branches = any(node.op_type == "If" for node in proto.graph.node)
    for entry in report["unsupported_ops"]:
        lacks_rank = re.fullmatch("the rank of (.*):0 must be known", entry["reason"])
        assert limits["If" if lacks_rank and has_branches else entry["op"]], result.stderr
    return "limit"
