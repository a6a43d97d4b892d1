#pragma once

#include "handlers/node_context.h"
#include "handlers/tensorflow_step.h"

namespace tf2onnx {

// Lowers the node as a TensorFlow op on these inputs, once they are checked against that op. Its
// outputs are the node's, as real numbers if the inputs are.
Values AsTensorFlow(const NodeContext& node, const std::string& op, const Values& inputs,
                    Attributes attributes = {});

}  // namespace tf2onnx
