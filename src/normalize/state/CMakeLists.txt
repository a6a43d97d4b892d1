tf2onnx_folder(base ir loader/tensorflow normalize/calls onnx_ops tf_ops)
