tf2onnx_folder(handlers handlers/tensorflow/complex ir onnx_ops)
