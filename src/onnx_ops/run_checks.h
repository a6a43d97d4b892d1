#pragma once

#include "onnx_ops/builder.h"

// Makes a run fail where a handler's assumption does not hold. The values that rest on it can't
// carry the check, as their sizes may be all that is read of them, and those are folded.
namespace tf2onnx {

// `holds` is a bool scalar.
void RequireInRun(Builder& b, Value* holds);

// The results of the builder's graph, made to depend on all that was required in it.
Values AfterRunChecks(Builder& b, Values results);

}  // namespace tf2onnx
