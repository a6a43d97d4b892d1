#pragma once

#include <vector>

#include "ir/graph.h"

namespace tf2onnx {

// A write that moves a variable towards some tensor, or sets it to one.
struct MovingAverage {
  std::vector<Node*> writes;
  Node* variable;
  // The tensor that it tracks, then each tensor that this is a reshaped, cast, scaled or averaged
  // form of.
  Values sources;
};

std::vector<MovingAverage> FindMovingAverages(Graph& graph);

// Whether the node only forwards its first input's elements, perhaps reshaped or cast.
bool KeepsElements(const Node& node);

}  // namespace tf2onnx
