tf2onnx_folder(ir legalize/spelling onnx_ops onnx_ops/formulas tflite_ops)
