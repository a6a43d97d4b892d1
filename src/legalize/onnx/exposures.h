#pragma once

#include "absl/container/flat_hash_map.h"
#include "ir/traversal.h"

namespace tf2onnx {

// Which kinds of small error in a value could become visible in the model's outputs.
struct Exposure {
  // The value slightly exceeds its range, as a Tanh above 1 does.
  bool range = false;
  // Such an excess would become NaN in a later root, logarithm or arc cosine.
  bool domain = false;
  // That NaN would come from passing a bound other than 0, as in acos(x) or log(1 - x).
  bool edge = false;
  // A probability near 0 has a large relative error.
  bool tail = false;
  // An activation or gate near 0 has one. Unlike `tail`, a sum over a wide layer hides it.
  bool gate_tail = false;
};

// Computes the Exposure of every node, in one backward pass over the graph.
class Exposures {
 public:
  explicit Exposures(const Graph& graph);
  Exposure Of(const Node& node) const;
  // Whether this Gelu, Sigmoid or 1 + erf only scales activations, as in a swish or a gated layer.
  // False if it scales a mask or another probability.
  bool GatesActivations(const Node& node) const;

 private:
  Exposure Through(const Use& use) const;

  absl::flat_hash_map<const Node*, Exposure> of_results_;
  NodeSet below_layer_;
};

}  // namespace tf2onnx
