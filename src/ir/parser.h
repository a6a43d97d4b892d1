#pragma once

#include <memory>
#include <string_view>

#include "ir/graph.h"

namespace tf2onnx {

// Reads the text form of printer.h, and names each node after its first output. For text written by
// hand, there are short forms:
//
// - The types after the colon may be left out.
// - A tensor that lists a single element repeats it: float32[2,3]{1}.
// - An operand may be a constant: 0.5 (a float32), 2 or [0,1] (int64), or a tensor.
std::unique_ptr<Graph> ParseGraph(std::string_view text);

}  // namespace tf2onnx
