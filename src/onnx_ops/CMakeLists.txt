tf2onnx_folder(base ir ONNX::onnx ONNX::onnx_proto)
tf2onnx_optimize_fully(quantization.cc strided_copy.cc tensor_math.cc)
