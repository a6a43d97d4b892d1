tf2onnx_folder(base ir legalize/tflite onnx_ops tf_ops)
tf2onnx_optimize_fully(rounded_weights.cc)
