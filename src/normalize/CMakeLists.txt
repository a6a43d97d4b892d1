tf2onnx_folder(base interface ir loader/tensorflow normalize/calls normalize/control_flow
  normalize/state normalize/training tf_ops)
