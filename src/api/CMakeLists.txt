tf2onnx_folder(base handlers handlers/keras handlers/tflite keras_ops ir legalize/onnx loader/onnx normalize onnx_ops pipeline
  tf_ops tflite_ops verify)
tf2onnx_embed(lowest_keras_opsets.txt)
tf2onnx_embed(lowest_opsets.txt)
tf2onnx_embed(lowest_tflite_opsets.txt)
