#pragma once

#include <memory>
#include <string_view>

#include "ir/graph.h"

namespace tf2onnx {

// Reads the text form of printer.h. A node is named after its first output, the types after the
// colon may be left out, and a tensor with a single element listed repeats it.
std::unique_ptr<Graph> ParseGraph(std::string_view text);

}  // namespace tf2onnx
