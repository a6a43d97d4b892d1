tf2onnx_folder(base handlers handlers/tensorflow/array ir onnx_ops onnx_ops/formulas)
