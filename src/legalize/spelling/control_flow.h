#pragma once

#include "legalize/spelling/spelling.h"

// What the branches and loops of TensorFlow and TFLite have in common.
namespace tf2onnx {

// Both targets pass the same inputs to both branches of an If. This gives the branches one input
// for each value that either captures, and returns those values.
Values ShareCaptures(const Node& branching);

// Whether a Loop always runs for its trip count.
bool IsCounted(const Node& loop);

// A size inside a Loop's body, as a vector of one int64 in front of the Loop. Null unless it is
// fixed, or is a size of one of the Loop's inputs.
Value* SizeBeforeLoop(const Spelling& s, const Dim& size);

}  // namespace tf2onnx
