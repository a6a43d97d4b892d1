tf2onnx_folder(base handlers handlers/tensorflow/array handlers/tensorflow/image ir onnx_ops
  onnx_ops/formulas)
