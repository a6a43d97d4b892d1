#pragma once

#include "absl/container/flat_hash_map.h"
#include "ir/traversal.h"

namespace tf2onnx {

// Which small errors in a value could show in a result.
struct Exposure {
  // A step past a bound, such as 1 for a Tanh.
  bool range = false;
  // The same, where a root, a logarithm or an arc cosine in this graph would turn it into NaN.
  bool domain = false;
  // The same, where the NaN begins at a bound other than 0, as in acos(x) or log(1 - x).
  bool edge = false;
  // Lost digits of a tiny probability.
  bool tail = false;
  // The same of an activation or a gate, of which some in a wide layer are not tiny.
  bool gate_tail = false;
};

// Follows each node's results to all their readers, once for the whole graph.
class Exposures {
 public:
  explicit Exposures(const Graph& graph);
  Exposure Of(const Node& node) const;
  // Whether this Gelu, Sigmoid or 1 + erf only scales what a network computes, as in a swish or a
  // gated layer. A mask or another probability is no such thing.
  bool GatesActivations(const Node& node) const;

 private:
  Exposure Through(const Use& use) const;

  absl::flat_hash_map<const Node*, Exposure> of_results_;
  NodeSet below_layer_;
};

}  // namespace tf2onnx
