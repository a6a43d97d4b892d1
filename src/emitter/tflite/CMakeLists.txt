tf2onnx_folder(base emitter ir legalize/tflite tf_ops tflite_ops tf2onnx_tflite_schema)
