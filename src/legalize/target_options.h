#pragma once

#include "base/log.h"
#include "ir/pass.h"
#include "onnx_ops/target.h"

namespace tf2onnx {

// What the user's flags ask of the stages between lowering and writing.
struct TargetOptions {
  Target target;
  bool optimize = true;
  bool fp16 = false;
  bool allow_float32 = false;
  Log log;
  StageObserver reached = [](std::string_view /*stage*/) {};
  // For --quantize: changes the graph once it has TFLite's float ops, before integer kernels are
  // made.
  std::function<void(Graph&)> after_spelling;
  bool integer_io = false;
};

}  // namespace tf2onnx
