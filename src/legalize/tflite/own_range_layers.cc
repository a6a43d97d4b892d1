// Dense layers of a dynamically quantized model, for the kernel that takes float data and int8
// weights. That kernel rounds each row of the data to the row's own range, where the source rounds
// to the range of the whole tensor. So each row gets two more elements, the tensor's least and
// greatest, with weights of 0. The kernel then rounds as the source does.
#include <algorithm>
#include <cmath>

#include "ir/axes.h"
#include "ir/match.h"
#include "legalize/tflite/legalize.h"
#include "onnx_ops/formulas/own_range.h"
#include "onnx_ops/quantization.h"
#include "onnx_ops/rewrite.h"

namespace tf2onnx {
namespace {

constexpr int64_t kEndsOfRange = 2;

Value* WithEndsOfRange(Builder& b, Value* x) {
  const Ints all = Iota(0, x->rank());
  const int64_t last = all.back();
  Value* ends =
      b.Concat({b.Reduce("ReduceMin", x, all, true), b.Reduce("ReduceMax", x, all, true)}, last);
  // Unlike an Expand, this needs no shape at run time, so XNNPACK takes it.
  return b.Concat({x, b.Add(b.Mul(b.Slice(x, last, 0, kEndsOfRange), 0), ends)}, last);
}

Tensor WithRowsOfZeros(const Tensor& levels) {
  const Ints shape = {levels.shape()[0] + kEndsOfRange, levels.shape()[1]};
  const auto fill = [levels](char* out) {
    levels.CopyTo(out);
    std::fill_n(out + levels.size(), kEndsOfRange * levels.shape()[1], 0);
  };
  return Tensor::Derived("rows of zeros", {levels},
                         Tensor::Computed(levels.dtype(), shape, {levels}, fill));
}

Value* RoundingProduct(Builder& b, Value* data, const Tensor& levels, Value* scale) {
  Value* weights =
      Dequantize(b, b.Constant(WithRowsOfZeros(levels)), scale, b.Scalar(DType::kInt8, 0));
  weights->producer()->attributes.Set(kMeetsRoundedData, true);
  return b.Op("MatMul", {data, weights});
}

// A constant with one number, or one for each column.
bool ServesColumns(const Value* parameter, int64_t columns) {
  const Tensor* numbers = parameter->constant();
  return numbers != nullptr && numbers->rank() <= 1 &&
         (numbers->size() == 1 || numbers->size() == columns);
}

// Matches sums * (the data's scale * the weights' scale).
Value* AsRoundingLayer(Builder& b, const Value* sums, const Value* factor) {
  const Node* product = ProductOfSteps(sums);
  const Node* scales = MadeBy(factor, "Mul");
  if (product == nullptr || product->op != "MatMul" || scales == nullptr) return nullptr;
  const Node* rounding = OwnRangeRounding(product->input(0));
  const Node* weights = NarrowWeights(product->input(1));
  const std::optional<ConstantOperand> operands = MatchConstantOperand(*scales);
  if (rounding == nullptr || weights == nullptr || !operands ||
      operands->variable != rounding->input(1))
    return nullptr;
  const Tensor& given = *weights->input(0)->constant();
  if (given.rank() != 2 || given.shape()[0] < kEndsOfRange || given.size() == 0) return nullptr;
  const int64_t columns = given.shape()[1];
  Value* scale = operands->constant;
  const Value* zero = weights->input(2);
  if (zero->constant() == nullptr || !ServesColumns(scale, columns) ||
      Contains(ChannelAxes(*zero->constant(), 2), 0))
    return nullptr;
  const auto is_usable = [](double each) {
    return each > 0 && std::isnormal(static_cast<float>(each));
  };
  if (!std::ranges::all_of(scale->constant()->ToDoubles(), is_usable)) return nullptr;

  const bool is_signed = IsSigned(given.dtype());
  Value* data = WithEndsOfRange(b, rounding->input(0));
  Value* y = RoundingProduct(b, data, is_signed ? given : WithOtherSign(given), scale);
  Ints zeros = zero->constant()->ToInts();
  for (int64_t& each : zeros) each += is_signed ? 0 : INT8_MIN;
  if (std::ranges::count(zeros, 0) == std::ssize(zeros)) return y;
  // The kernel knows no zero points of weights. Their part is a multiple of each row's sum.
  const Tensor ones = Tensor::Splat(Tensor::FromInts(DType::kInt8, {}, {1}), {given.shape()[0], 1});
  Value* shift =
      b.Mul(b.Constant(Tensor::FromInts(DType::kFloat32, {std::ssize(zeros)}, zeros)), scale);
  return b.Sub(y, b.Mul(RoundingProduct(b, data, ones, b.Scalar(DType::kFloat32, 1)), shift));
}

}  // namespace

bool MakeRoundingLayers(Graph& graph) {
  return RewriteNodes(graph, [](Builder& b, Node& node) {
    if (node.op != "Mul") return Values{};
    Value* layer = AsRoundingLayer(b, node.input(0), node.input(1));
    return OneOrNone(layer != nullptr ? layer : AsRoundingLayer(b, node.input(1), node.input(0)));
  });
}

}  // namespace tf2onnx
