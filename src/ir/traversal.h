#pragma once

#include <vector>

#include "absl/container/flat_hash_set.h"
#include "ir/graph.h"

// Walks over graphs. None recurses, so depth costs no stack.
namespace tf2onnx {

using NodeSet = absl::flat_hash_set<const Node*>;
using ValueSet = absl::flat_hash_set<const Value*>;

enum class Edges { kData, kDataAndControl };

// The roots and all that they need, each after its inputs. The walk stops at the `cut` values.
// Fails on a cycle, unless it closes through NextIteration as TensorFlow 1 loops do.
std::vector<Node*> Upstream(const std::vector<Node*>& roots, Edges edges, const ValueSet& cut = {});

// The nodes that make these values, leaving out those in `cut`.
std::vector<Node*> Producers(const Values& values, const ValueSet& cut = {});

// The nodes that these values flow into, at any distance.
NodeSet Downstream(const Values& sources);

// Erases the nodes of a sorted graph that no output needs.
void EraseUnusedNodes(Graph& graph);

}  // namespace tf2onnx
