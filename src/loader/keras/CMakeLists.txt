tf2onnx_folder(base ir keras_ops loader loader/keras/files onnx_ops)
