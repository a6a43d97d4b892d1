tf2onnx_folder(base emitter/onnx emitter/tensorflow emitter/tflite handlers handlers/onnx
  handlers/tensorflow interface ir legalize/onnx legalize/tensorflow loader/onnx loader/tensorflow
  normalize normalize/state onnx_ops pipeline tf_ops verify)
tf2onnx_embed(lowest_opsets.txt)
