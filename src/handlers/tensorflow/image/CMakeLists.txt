tf2onnx_folder(handlers handlers/tensorflow/common ir onnx_ops onnx_ops/formulas)
