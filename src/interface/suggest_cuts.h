#pragma once

#include <optional>
#include <vector>

#include "ir/interface.h"
#include "ir/traversal.h"

namespace tf2onnx {

struct Cut {
  Values inputs;
  Values outputs;
  // How many of the nodes that work on the inputs it keeps, and of how many.
  int64_t kept = 0;
  int64_t total = 0;
};

// Other inputs and outputs that leave all of `avoided` out, the one that keeps most first. None
// lies inside a loop or a branch.
std::vector<Cut> SuggestCuts(const Interface& interface, const NodeSet& avoided);

// The one that leaves out only `avoided` themselves, and keeps the parts on both sides of them.
std::optional<Cut> CutOut(const Interface& interface, const NodeSet& avoided);

// The ports that `interface` has too stay as they are.
Interface InterfaceAt(const Interface& interface, const Cut& cut);

}  // namespace tf2onnx
