#pragma once

#include "absl/container/flat_hash_map.h"
#include "ir/graph.h"

namespace tf2onnx {

// Tells whether the rows of a value (along its last axis) have a mean that is small compared with
// their standard deviation. It judges by the weights above the value, never by the model's inputs.
// Answers are cached, so each weight is read once if values are asked in the graph's order.
class RowMeans {
 public:
  bool AreSmall(const Value* x) { return AreSmall(x, 0); }

 private:
  bool AreSmall(const Value* x, int depth);
  bool FollowFrom(const Node& node, int depth);

  absl::flat_hash_map<const Value*, bool> known_;
};

}  // namespace tf2onnx
