tf2onnx_folder(base emitter emitter/onnx handlers handlers/onnx handlers/tensorflow interface ir
  legalize/float16 legalize/onnx legalize/tensorflow loader loader/onnx loader/tensorflow normalize
  normalize/calls normalize/state onnx_ops optimizer tf_ops)
