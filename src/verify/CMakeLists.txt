tf2onnx_folder(base base/os emitter emitter/tensorflow handlers interface ir keras_ops legalize/quantize loader loader/keras
  loader/keras/files loader/onnx loader/tensorflow loader/tflite normalize/state normalize/tflite normalize/training onnx_ops
  pipeline tf_ops tflite_ops miniz::miniz)

# The binary carries the Python side of `verify`, so nothing has to be installed beside it.
set(python_folder "${PROJECT_SOURCE_DIR}/python")
file(GLOB_RECURSE python_sources RELATIVE "${python_folder}"
  "${python_folder}/*.py" "${python_folder}/*.html")
set(entries "")
foreach(name IN LISTS python_sources)
  file(READ "${python_folder}/${name}" content)
  string(APPEND entries "{\"${name}\", R\"source(${content})source\"},\n")
  cmake_path(GET name PARENT_PATH folder)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS
    "${python_folder}/${name}" "${python_folder}/${folder}")
endforeach()
file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/src/python_sources.inc" CONTENT "@entries@" @ONLY)
