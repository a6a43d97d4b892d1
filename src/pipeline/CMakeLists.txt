tf2onnx_folder(base emitter emitter/onnx emitter/tensorflow emitter/tflite handlers handlers/keras handlers/onnx
  handlers/tensorflow handlers/tflite interface ir keras_ops legalize/tflite loader loader/keras loader/onnx loader/tensorflow loader/tfjs
  normalize normalize/calls normalize/state normalize/tflite onnx_ops optimizer tf_ops
  tflite_ops)
