tf2onnx_folder(base ir legalize legalize/spelling onnx_ops onnx_ops/formulas tflite_ops)
tf2onnx_optimize_fully(integer_layers.cc)
