#pragma once

#include <memory>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "base/log.h"
#include "handlers/custom_ops.h"
#include "ir/graph.h"
#include "ir/interface.h"

namespace tf2onnx {

// Why a node that the outputs need could not be lowered.
struct Problem {
  const Node* node;
  Error error;
};

inline bool IsAboutOpset(const Problem& problem) {
  return problem.error.kind() == ErrorKind::kWrongOpset;
}

struct Lowered {
  // Not a model to use if there are problems: a node that failed is an "Opaque" op in it.
  std::unique_ptr<Graph> graph;
  std::vector<Problem> problems;
  // What became known of the source tensors; the symbols are those of `graph`.
  absl::flat_hash_map<const Value*, Type> types;
};

// Builds the ONNX graph for an interface. It goes on past a node that fails, so that all problems
// are found in one run. `also` are further source nodes whose types the caller wants.
Lowered Lower(const Interface& interface, int opset, const Log& log,
              const std::vector<Node*>& also = {}, const CustomOps& custom_ops = {});

}  // namespace tf2onnx
