#pragma once

#include <cstdint>

namespace tf2onnx {

enum class Runtime : uint8_t { kOnnxRuntime, kTensorFlow, kLiteRt };

// What will run the converted model.
struct Target {
  Runtime runtime = Runtime::kOnnxRuntime;
  // The newest ONNX opset whose ops the handlers may rely on.
  int opset = 0;
};

}  // namespace tf2onnx
