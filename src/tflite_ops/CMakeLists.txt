tf2onnx_folder(ir tf_ops tf2onnx_tflite_schema)
