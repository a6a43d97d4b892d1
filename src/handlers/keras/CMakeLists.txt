tf2onnx_folder(base handlers ir keras_ops onnx_ops onnx_ops/formulas)
