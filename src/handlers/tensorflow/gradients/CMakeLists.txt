tf2onnx_folder(handlers handlers/tensorflow/array handlers/tensorflow/common handlers/tensorflow/nn ir
  onnx_ops onnx_ops/formulas)
