# What building needs. tools/lib/environments.sh reads the indented "- name=version" lines.
name: tf2onnx-cpp
channels: [conda-forge]
dependencies:
  - libonnx=1.22
  - libprotobuf=7.35
  - libabseil=20260526
  - cli11=2.7
  - spdlog=1.17
  - nlohmann_json=3.12
  - snappy=1.2
  - libcrc32c=1.1
  - miniz=3.1
  - libdeflate=1.26
  - flatbuffers=25.12
  - mimalloc=3.4
  - rapidjson=1.1.0.post20250205
  - gtest=1.17
  - gmock=1.17
  - gxx_linux-64=14
  - cmake=4
  - ninja=1
  - ccache=4
