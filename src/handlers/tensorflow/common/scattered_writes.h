#pragma once

#include "handlers/node_context.h"

// Writing into a tensor at computed coordinates, which may repeat.
namespace tf2onnx {

// What becomes of an element and a value that is written to it. Strings add up by joining.
enum class Combiner { kReplace, kAdd, kMul, kMax, kMin };

// What the caller knows of the coordinates.
enum class Repeats { kAnywhere, kAdjacent, kNone };

struct Writes {
  // A matrix of int64, with a row for each write. Axes that it leaves out are written whole.
  Value* coordinates;
  // As many rows.
  Value* updates;
  Repeats repeats = Repeats::kAnywhere;
};

bool MayRepeat(const Writes& writes);
Writes OnlyWhere(Builder& b, Value* flags, const Writes& writes);

// `x` after the writes. They take effect in order, so of two that replace an element the later
// wins.
Value* Scatter(NodeContext& node, Value* x, const Writes& writes, Combiner combiner);
// How often each point of a tensor of this shape is among the coordinates, as int64.
Value* Tally(NodeContext& node, Value* shape, Value* coordinates);

// The type that sums and products of such elements are worked out in.
DType AccumulatorFor(DType dtype);
// The scalar 0, false or "".
Value* BlankOf(Builder& b, DType dtype);

}  // namespace tf2onnx
