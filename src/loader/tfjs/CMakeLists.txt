tf2onnx_folder(base ir keras_ops loader loader/keras loader/keras/files loader/tensorflow
  onnx_ops tf_ops tf2onnx_proto protobuf::libprotobuf)
