tf2onnx_folder(base handlers ir legalize/onnx loader/onnx normalize onnx_ops pipeline tf_ops verify)
tf2onnx_embed(lowest_opsets.txt)
