tf2onnx_folder(base emitter emitter/onnx emitter/tensorflow emitter/tflite handlers handlers/onnx
  handlers/tensorflow interface ir loader loader/onnx loader/tensorflow normalize normalize/calls
  normalize/state onnx_ops optimizer tf_ops)
