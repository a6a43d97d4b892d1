tf2onnx_folder(base/os nlohmann_json::nlohmann_json Crc32c::crc32c)
# Only headers, so the installed library does not depend on it.
target_link_libraries(src_base PRIVATE RapidJSON)
