tf2onnx_folder(base ir ONNX::onnx ONNX::onnx_proto)
tf2onnx_optimize_fully(packed_levels.cc quantization.cc strided_copy.cc tensor_math.cc)

# For schemas.cc: a row for each schema that libonnx's headers list.
find_path(ONNX_HEADERS onnx/defs/operator_sets.h REQUIRED)
set(rows "")
foreach(header operator_sets.h operator_sets_ml.h)
  file(READ "${ONNX_HEADERS}/onnx/defs/${header}" text)
  string(REGEX MATCHALL "GetOpSchema<ONNX_OPERATOR_SET_SCHEMA_CLASS_NAME[(][^)]*[)]" calls "${text}")
  foreach(call IN LISTS calls)
    string(REGEX REPLACE ".*[(]([A-Za-z]+), ([0-9]+), ([A-Za-z0-9]+)[)]"
      "{k\\1, \\2, \"\\3\", [] { return onnx::GetOpSchema<onnx::\\3_\\1_ver\\2>(); }},\n" row "${call}")
    string(APPEND rows "${row}")
  endforeach()
endforeach()
file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/src/schemas.inc" CONTENT "${rows}" @ONLY)
