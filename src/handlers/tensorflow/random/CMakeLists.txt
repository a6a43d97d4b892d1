tf2onnx_folder(base handlers handlers/tensorflow/special ir onnx_ops onnx_ops/formulas)
