# What testing and linting add: a Python that TensorFlow supports, and the C++ linters.
name: tf2onnx-cpp-dev
channels: [conda-forge]
dependencies:
  - python=3.12
  - pip
  - clang-tools=22
  # clang-tidy needs the compiler headers that come with it.
  - clang-22=22
  - actionlint=1.7
