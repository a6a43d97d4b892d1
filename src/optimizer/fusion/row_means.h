#pragma once

#include "absl/container/flat_hash_map.h"
#include "ir/graph.h"

namespace tf2onnx {

// Tells where learned weights keep the mean along the last axis small beside the spread, whatever
// the model's inputs are. Asked in the graph's order, it reads each weight once.
class RowMeans {
 public:
  bool AreSmall(const Value* x) { return AreSmall(x, 0); }

 private:
  bool AreSmall(const Value* x, int depth);
  bool FollowFrom(const Node& node, int depth);

  absl::flat_hash_map<const Value*, bool> known_;
};

}  // namespace tf2onnx
