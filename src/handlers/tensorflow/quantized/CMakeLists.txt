tf2onnx_folder(handlers handlers/tensorflow/image handlers/tensorflow/nn ir onnx_ops
  onnx_ops/formulas tf_ops)
