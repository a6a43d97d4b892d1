tf2onnx_folder(base handlers handlers/tensorflow/common ir onnx_ops onnx_ops/formulas)
