tf2onnx_folder(base handlers handlers/keras ir keras_ops onnx_ops onnx_ops/formulas)
