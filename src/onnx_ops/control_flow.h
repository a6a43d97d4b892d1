#pragma once

#include <functional>
#include <vector>

#include "onnx_ops/builder.h"

// Builds If and Loop. The function for a region gets a builder of its own, which also takes values
// from outside. What that builder returns must not be used outside.
namespace tf2onnx {

using Branch = std::function<Values(Builder&)>;

// With a constant condition, only the branch that is taken is built, and in place.
Values BuildIf(Builder& builder, Value* condition, const Branch& if_true, const Branch& if_false);

struct LoopStep {
  Values carried;
  // Each is stacked over the iterations, so its shape must not change. After no iteration, the
  // sizes that are not static are 0.
  Values stacked;
  // Whether another iteration follows; null for always.
  Value* goes_on = nullptr;
};

// `iteration` is an int64 scalar that counts from 0.
using LoopBody = std::function<LoopStep(Builder&, Value* iteration, const Values& carried)>;

struct LoopStart {
  // The most iterations, as a tensor with one integer; null for no limit.
  Value* trip_count = nullptr;
  Values carried;
  // Whether the first iteration runs; null for always.
  Value* condition = nullptr;
  // What to assume of the carried values at first, if less than their own types say.
  std::vector<Type> types;
};

// Gives the last carried values, then the stacked ones. `body` is called anew, with fewer sizes
// known, until the carried types hold for every iteration.
Values BuildLoop(Builder& builder, const LoopStart& start, const LoopBody& body);

}  // namespace tf2onnx
