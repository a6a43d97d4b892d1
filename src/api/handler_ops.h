#pragma once

#include <string_view>

#include "handlers/node_context.h"

namespace tf2onnx {

// Adds an ONNX op that a user's handler asks for. Our passes are written for the spellings that our
// own handlers use, so an op that has no such spelling is hidden from them and written as it is.
Values AddHandlerOp(NodeContext& context, std::string_view op, Values inputs,
                    const Attributes& attributes, int64_t output_count);

}  // namespace tf2onnx
