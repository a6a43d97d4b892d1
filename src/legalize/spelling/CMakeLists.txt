tf2onnx_folder(base ir legalize onnx_ops onnx_ops/formulas optimizer/cleanup optimizer/fusion
  optimizer/layout optimizer/moves tf_ops)
