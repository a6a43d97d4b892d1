#pragma once

#include <vector>

#include "ir/graph.h"

namespace tf2onnx {

// A write that moves a variable towards some tensor, or sets it to one.
struct MovingAverage {
  std::vector<Node*> writes;
  Node* variable;
  // What it follows, then each tensor that this is only a reshaped, cast, scaled or averaged form
  // of.
  Values sources;
};

std::vector<MovingAverage> FindMovingAverages(Graph& graph);

// Whether the node hands on its first input's elements, in whatever shape and type.
bool KeepsElements(const Node& node);

}  // namespace tf2onnx
