#pragma once

#include <memory>
#include <vector>

#include "base/log.h"
#include "handlers/node_lowering.h"
#include "ir/interface.h"

namespace tf2onnx {

struct Lowered {
  // Not a model to use if there are problems: a node that failed is an "Opaque" op in it.
  std::unique_ptr<Graph> graph;
  // Of the nodes that the outputs need.
  Problems problems;
  // What became known of the source tensors; the symbols are those of `graph`.
  absl::flat_hash_map<const Value*, Type> types;

  // What became known of it, or else what the file states.
  Type TypeOf(const Value& source) const;
  // By their names in the converted model, with the source's layout.
  std::vector<Declaration> DeclarePorts(const std::vector<Port>& ports) const;
};

// Builds the graph of ONNX ops for an interface. It goes on past a node that fails, so that all
// problems are found in one run. `also` are further source nodes whose types the caller wants.
Lowered Lower(const Interface& interface, const LoweringOptions& options, const Log& log = {},
              const std::vector<Node*>& also = {});

// What a dialect's walk over the source graph works with.
struct Walk {
  const Interface& interface;
  const std::vector<Node*>& also;
  NodeLowering& nodes;
  Builder& builder;
  // Makes an input with the shape that the user or the file gives. One that the walk leaves out is
  // made when its node is lowered, with the type found there.
  std::function<void(const Port&)> bind_input;
  // For outputs that can't be given.
  Problems& problems;
};

// The walk for a dialect whose control flow is in regions.
Values WalkInOrder(const Walk& walk);

}  // namespace tf2onnx
