tf2onnx_folder(base emitter tf_ops tflite_ops flatbuffers::flatbuffers)
