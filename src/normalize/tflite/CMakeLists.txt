tf2onnx_folder(base interface loader/tflite normalize)
