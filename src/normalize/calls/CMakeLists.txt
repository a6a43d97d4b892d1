tf2onnx_folder(base ir loader/tensorflow normalize/control_flow tf_ops)
