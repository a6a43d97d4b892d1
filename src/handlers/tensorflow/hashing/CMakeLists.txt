tf2onnx_folder(base handlers handlers/tensorflow/common handlers/tensorflow/text ir onnx_ops onnx_ops/formulas)
