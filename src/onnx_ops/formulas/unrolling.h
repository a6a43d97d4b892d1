#pragma once

#include "onnx_ops/control_flow.h"

// Control flow that disappears where its argument is known.
namespace tf2onnx {

// Like BuildLoop with a trip count, but a known count up to `most_unrolled` needs no Loop.
// A body that stacks values must run at least once.
Values RepeatSteps(Builder& b, Value* count, Values carried, const LoopBody& body,
                   int64_t most_unrolled = 8);

}  // namespace tf2onnx
