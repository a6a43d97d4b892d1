# What makes the ONNX models of tools/check_exports. PyPI's PyTorch would bring gigabytes of CUDA.
name: tf2onnx-cpp-export
channels: [conda-forge]
dependencies:
  - python=3.12
  - pip
  - torchvision=0.25=cpu*
