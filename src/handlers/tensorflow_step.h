#pragma once

#include <string>
#include <vector>

#include "handlers/node_context.h"

namespace tf2onnx {

// Lowers one step of another format's handler as a TensorFlow op, with results of these types.
// Unlike NodeContext::LowerAs(), it checks the operands and fills in attributes such as `T` and
// `N`.
Values TensorFlowStep(const NodeContext& node, const std::string& op, const Values& inputs,
                      Attributes attributes, const std::vector<DType>& results);

}  // namespace tf2onnx
