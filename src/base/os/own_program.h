#pragma once

#include <string>

namespace tf2onnx::os {

// The file of the running program, without symbolic links. Empty where the system does not tell.
std::string OwnProgramPath();

}  // namespace tf2onnx::os
