tf2onnx_folder(base handlers handlers/keras ir onnx_ops onnx_ops/formulas)
