#pragma once

#include <functional>

#include "handlers/node_context.h"

// The rank of a Squeeze without axes, or of an If, can depend on the run. Few ops of the targets
// cope with that, so such a value is LastAxes(padded, rank) of onnx_ops/formulas/opaque_ops.h, and
// the ops below it compute on `padded`.
namespace tf2onnx {

struct FreeRank {
  // The value, with leading axes of size 1 that give it the highest rank that it can have.
  Value* padded;
  // An int64 scalar.
  Value* rank;
  // Its shape in the runs that it is likely meant for.
  Dims usual;
};

// These take and give any value that has a rank as well.
FreeRank PartsOf(Builder& b, Value* value);
Value* ValueOf(Builder& b, const FreeRank& parts);

bool HasFreeRank(const Value* value);

// The value at its usual rank. A run in which it has another fails, which the user is told.
Value* AtUsualRank(const NodeContext& node, Builder& b, Value* value);

// A Squeeze of all axes that have the size 1 in a run.
Value* WithoutUnitAxes(Builder& b, Value* x);

// Runs a handler for a node that reads values of free rank.
Values LowerAtFreeRank(NodeContext& node, const std::function<Values(NodeContext&)>& handler);

}  // namespace tf2onnx
