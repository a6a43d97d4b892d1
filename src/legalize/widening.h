#pragma once

#include <functional>
#include <map>

#include "onnx_ops/builder.h"

namespace tf2onnx {

// The element types that replace a node's own, by the position of the input or output.
struct StandIns {
  std::map<int64_t, DType> inputs;
  std::map<int64_t, DType> outputs;
};

// For a node whose runtime lacks its types: casts the inputs, runs a copy of the node on them, and
// returns the results cast back.
Values RunWidened(Builder& b, const Node& node, const StandIns& stand_ins,
                  const std::function<Value*(Value*, DType)>& cast);

}  // namespace tf2onnx
