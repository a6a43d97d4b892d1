tf2onnx_folder(nlohmann_json::nlohmann_json Crc32c::crc32c)
