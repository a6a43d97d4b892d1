#pragma once

#include <optional>

#include "interface/suggest_cuts.h"
#include "pipeline/translation.h"

namespace tf2onnx {

struct PartialModel {
  Cut cut;
  Translation translation;
};

// Adds the nodes that have these problems. Returns whether there were new ones.
bool AddFailedNodes(const Interface& interface, const Problems& problems, NodeSet& failed);

// As much as can be converted of an interface that failed as a whole. Where a node is left out,
// what it reads becomes an output, and what it gives an input.
std::optional<PartialModel> TranslatePart(const Interface& whole, int opset,
                                          const TranslationSettings& settings);

}  // namespace tf2onnx
