tf2onnx_folder(base/os nlohmann_json::nlohmann_json Crc32c::crc32c simdutf::simdutf)
