tf2onnx_folder(base handlers handlers/keras handlers/keras/functions ir
  keras_ops onnx_ops onnx_ops/formulas tf_ops)
