#pragma once

#include <string>

#include "tf2onnx/verify.h"

namespace tf2onnx {

// The first layer that diverges, a line for each output, and the verdict.
std::string Summarize(const Verification& verification);

}  // namespace tf2onnx
