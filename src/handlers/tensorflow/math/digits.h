#pragma once

#include "handlers/node_context.h"

// Splits integers into digits and joins them again, so that arithmetic can work on their bits.
namespace tf2onnx {

inline int64_t BitWidth(DType dtype) { return 8 * SizeOf(dtype); }
DType IntegerOfWidth(int64_t bits, bool is_signed);

// 2^0, 2^step, 2^(2 step) and so on below 2^end, wrapped into `dtype`.
Value* PowersOfTwo(Builder& b, DType dtype, int64_t end, int64_t step = 1);

// Gives int64 digits along a new last axis, the lowest first. `bits` is less than the width of `x`.
Value* SplitIntoDigits(Builder& b, Value* x, int64_t bits);
Value* JoinDigits(NodeContext& node, Value* digits, int64_t bits, DType dtype);

}  // namespace tf2onnx
