#pragma once

#include <vector>

#include "ir/traversal.h"
#include "normalize/interface.h"

namespace tf2onnx {

struct Cut {
  Values inputs;
  Values outputs;
  // How many of the nodes that work on the inputs it keeps, and of how many.
  int64_t kept = 0;
  int64_t total = 0;
};

// Other inputs and outputs that leave all of `avoided` out, the one that keeps most first.
std::vector<Cut> SuggestCuts(const Interface& interface, const NodeSet& avoided);

}  // namespace tf2onnx
