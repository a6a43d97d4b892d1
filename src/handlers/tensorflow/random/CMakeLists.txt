tf2onnx_folder(base handlers handlers/tensorflow/complex ir onnx_ops/formulas)
