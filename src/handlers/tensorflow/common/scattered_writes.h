#pragma once

#include "handlers/node_context.h"

// Writing into a tensor at computed coordinates, which may repeat.
namespace tf2onnx {

// How a written value is combined with the element that is there. For strings, kAdd concatenates.
enum class Combiner { kReplace, kAdd, kMul, kMax, kMin };

// Where equal coordinates may occur, as far as the caller knows.
enum class Repeats { kAnywhere, kAdjacent, kNone };

struct Writes {
  // A matrix of int64, with a row for each write. Axes that it leaves out are written whole.
  Value* coordinates;
  // One row for each write.
  Value* updates;
  Repeats repeats = Repeats::kAnywhere;
};

bool MayRepeat(const Writes& writes);
Writes OnlyWhere(Builder& b, Value* flags, const Writes& writes);

// Returns `x` after the writes. They take effect in order, so with kReplace the last one wins.
Value* Scatter(NodeContext& node, Value* x, const Writes& writes, Combiner combiner);
// How often each point of a tensor of this shape is among the coordinates, as int64.
Value* Tally(NodeContext& node, Value* shape, Value* coordinates);

// The type in which sums and products of such elements are computed.
DType AccumulatorFor(DType dtype);
// The scalar 0, false or "".
Value* BlankOf(Builder& b, DType dtype);

}  // namespace tf2onnx
