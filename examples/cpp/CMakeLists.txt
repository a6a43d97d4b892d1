# cmake -S examples/cpp -B build/example -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build/example
cmake_minimum_required(VERSION 3.25)
project(tf2onnx-cpp-examples LANGUAGES CXX)

find_package(tf2onnx-cpp 0.1 REQUIRED)

foreach(example from_path from_memory custom_op)
  add_executable(${example} ${example}.cc)
  target_link_libraries(${example} PRIVATE tf2onnx::tf2onnx)
endforeach()
