tf2onnx_folder(base ir tf2onnx_proto protobuf::libprotobuf)
tf2onnx_embed(op_defs.txt)
