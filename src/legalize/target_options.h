#pragma once

#include "base/log.h"
#include "ir/pass.h"

namespace tf2onnx {

// What the user's flags ask of the stages between lowering and writing.
struct TargetOptions {
  int opset = 0;
  bool optimize = true;
  bool fp16 = false;
  bool allow_float32 = false;
  Log log;
  StageObserver reached = [](std::string_view /*stage*/) {};
};

}  // namespace tf2onnx
