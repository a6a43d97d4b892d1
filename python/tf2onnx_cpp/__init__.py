"""The Python side of tf2onnx-cpp."""
