#include "handlers/tensorflow/math/digits.h"

#include "handlers/tensorflow/math/reductions.h"

namespace tf2onnx {

DType IntegerOfWidth(int64_t bits, bool is_signed) {
  for (const DType dtype : {DType::kInt8, DType::kInt16, DType::kInt32, DType::kInt64,
                            DType::kUInt8, DType::kUInt16, DType::kUInt32, DType::kUInt64}) {
    if (BitWidth(dtype) == bits && IsSigned(dtype) == is_signed) return dtype;
  }
  FailInvalid("there are no integers of ", bits, " bits");
}

Value* PowersOfTwo(Builder& b, DType dtype, int64_t end, int64_t step) {
  Ints powers;
  for (int64_t bit = 0; bit < end; bit += step) powers.push_back(int64_t{1} << bit);
  return b.Constant(Tensor::FromInts(dtype, {std::ssize(powers)}, powers));
}

Value* SplitIntoDigits(Builder& b, Value* x, int64_t bits) {
  const int64_t width = BitWidth(x->dtype());
  const DType wide = width == 64 ? DType::kUInt64 : DType::kInt64;
  Value* column =
      b.Unsqueeze(b.Cast(b.Cast(x, IntegerOfWidth(width, false)), wide), {ResolveAxis(-1, x, 1)});
  Value* shifted = b.Div(column, PowersOfTwo(b, wide, width, bits));
  return b.Op("Mod", {b.Int64(shifted), b.Scalar(DType::kInt64, int64_t{1} << bits)});
}

Value* JoinDigits(NodeContext& node, Value* digits, int64_t bits, DType dtype) {
  Builder& b = node.builder();
  Value* weights = PowersOfTwo(b, DType::kInt64, BitWidth(dtype), bits);
  return b.Cast(SumOfLastAxis(node, b.Mul(b.Int64(digits), weights)), dtype);
}

}  // namespace tf2onnx
