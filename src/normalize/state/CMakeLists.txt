tf2onnx_folder(base interface ir loader/tensorflow normalize/calls onnx_ops tf_ops)
