tf2onnx_folder(base ir loader onnx_ops ONNX::onnx ONNX::onnx_proto)
