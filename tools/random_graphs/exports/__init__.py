"""Random ONNX graphs, for `export`."""
