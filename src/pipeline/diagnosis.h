#pragma once

#include "pipeline/formats.h"

// Turns all that went wrong in a translation into one message with a way out.
namespace tf2onnx {

// For problems that no opset solves. `heading` is the first line.
Error Diagnose(const std::string& heading, const InputFormat& format, const Refusal& refusal);

// For problems of `opset`. `working_opset` is the lowest one without any, if there is one.
Error DiagnoseOpset(const std::string& path, const Refusal& refusal, int opset,
                    std::optional<int> working_opset);

}  // namespace tf2onnx
