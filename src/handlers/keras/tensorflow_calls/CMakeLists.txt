tf2onnx_folder(handlers handlers/keras handlers/keras/functions ir onnx_ops/formulas tf_ops)
