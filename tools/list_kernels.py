"""Print, as JSON, the CPU kernels of the ONNX Runtime that this Python has."""

import json
import sys

import onnx
import onnxruntime
from onnxruntime.capi import onnxruntime_pybind11_state


def loads(opset: int) -> bool:
    port = onnx.helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, [1])
    model = onnx.helper.make_model(
        onnx.helper.make_graph([], "empty", [port], [port]),
        opset_imports=[onnx.helper.make_opsetid("", opset)],
        ir_version=4,
    )
    try:
        onnxruntime.InferenceSession(model.SerializeToString())
    except onnxruntime_pybind11_state.Fail:
        return False
    return True


if __name__ == "__main__":
    newest_opset = 7
    while loads(newest_opset + 1):
        newest_opset += 1
    kernels = [
        {"op": k.op_name, "versions": k.version_range, "types": k.type_constraints}
        for k in onnxruntime_pybind11_state.get_all_opkernel_def()
        if k.provider == "CPUExecutionProvider" and not k.domain
    ]
    runtime = {"version": onnxruntime.__version__, "newest_opset": newest_opset, "kernels": kernels}
    json.dump(runtime, sys.stdout)
