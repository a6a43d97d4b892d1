#pragma once

#include <optional>

#include "onnx_ops/builder.h"

// How each op runs on inputs whose axes are permuted.
namespace tf2onnx {

struct LayoutPlan {
  // How many of the first inputs are data, which is permuted. The others are arguments.
  int64_t data_inputs = 1;
  // False where the results are the same in both layouts, as after a global pool.
  bool permutes_results = true;
};

// Returns nothing if the node can't run with its data transposed by `perm`.
std::optional<LayoutPlan> PlanLayout(const Node& node, const Ints& perm);

// Builds the node in that layout, between Transposes that keep the results what they were.
Values RunPermuted(Builder& builder, const Node& node, const Ints& perm);

}  // namespace tf2onnx
