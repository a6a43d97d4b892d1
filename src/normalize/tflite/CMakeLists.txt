tf2onnx_folder(base interface ir loader/tflite normalize)
