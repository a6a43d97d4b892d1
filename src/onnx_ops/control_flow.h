#pragma once

#include <functional>
#include <vector>

#include "onnx_ops/builder.h"

// Builds If and Loop. The function for a region gets its own builder, which accepts values from
// outside. Values that this builder makes must not be used outside the region.
namespace tf2onnx {

using Branch = std::function<Values(Builder&)>;

// With a constant condition, only the branch that is taken is built, and in place.
Values BuildIf(Builder& builder, Value* condition, const Branch& if_true, const Branch& if_false);

struct LoopStep {
  Values carried;
  // Each is stacked over the iterations, so its shape must not change. If the loop runs zero times,
  // the sizes that are not static are 0.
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
  // Less specific types to start from for the carried values; empty to use their own.
  std::vector<Type> types;
};

// Returns the final carried values, then the stacked ones. `body` may be called several times, each
// time with fewer known sizes, until the carried types hold for every iteration.
Values BuildLoop(Builder& builder, const LoopStart& start, const LoopBody& body);

// Like BuildLoop with a trip count, but a known count up to `most_unrolled` needs no Loop.
// A body that stacks values must run at least once.
Values RepeatSteps(Builder& b, Value* count, Values carried, const LoopBody& body,
                   int64_t most_unrolled = 8);

}  // namespace tf2onnx
