// Dense layers of a dynamically quantized model, for the kernel that takes float data and int8
// weights. That kernel rounds each row of the data to the row's own range, where the source rounds
// to the range of the whole tensor. So each row gets two more elements, the tensor's least and
// greatest, with weights of 0. The kernel then rounds as the source does.
#include <algorithm>
#include <span>

#include "ir/axes.h"
#include "ir/match.h"
#include "legalize/tflite/grids.h"
#include "legalize/tflite/legalize.h"
#include "onnx_ops/formulas/own_range.h"
#include "onnx_ops/quantization.h"
#include "onnx_ops/rewrite.h"

namespace tf2onnx {
namespace {

constexpr int64_t kEndsOfRange = 2;
// More repeated rows than one in so many would bloat the file. The layer then stays in floats.
constexpr int64_t kRowsForEachRepeat = 16;

// The kernel takes no weight of -128. It becomes -127, and -1 in a repetition of its row.
Ints RowsWithLowestLevel(const Tensor& levels) {
  const Bytes bytes = levels.Read();
  const int64_t width = levels.shape()[1];
  Ints rows;
  for (int64_t row = 0; row < levels.shape()[0]; ++row) {
    if (bytes.view().substr(row * width, width).find('\x80') != std::string_view::npos)
      rows.push_back(row);
  }
  return rows;
}

Value* ExtendedData(Builder& b, Value* x, const Ints& repeated) {
  const Ints all = Iota(0, x->rank());
  const int64_t last = all.back();
  Values parts = {x};
  if (!repeated.empty()) parts.push_back(b.Gather(x, b.Vector(repeated), last));
  Value* ends =
      b.Concat({b.Reduce("ReduceMin", x, all, true), b.Reduce("ReduceMax", x, all, true)}, last);
  // Unlike an Expand, this needs no shape at run time, so XNNPACK takes it.
  parts.push_back(b.Add(b.Mul(b.Slice(x, last, 0, kEndsOfRange), 0), ends));
  return b.Concat(parts, last);
}

// `repeated` follows from the levels, unless they have no -128.
Tensor ExtendedLevels(const Tensor& levels, const Ints& repeated) {
  const int64_t width = levels.shape()[1];
  const int64_t added = std::ssize(repeated) + kEndsOfRange;
  const auto fill = [=](char* bytes) {
    levels.CopyTo(bytes);
    auto* out = reinterpret_cast<int8_t*>(bytes);
    int8_t* rest = out + levels.size();
    std::fill_n(rest, added * width, 0);
    for (const int64_t row : repeated) {
      for (int8_t& level : std::span(out + row * width, width)) {
        if (level == INT8_MIN) {
          level = -INT8_MAX;
          *rest = -1;
        }
        ++rest;
      }
    }
  };
  return Tensor::Derived(
      absl::StrCat("with ", added, " more rows"), {levels},
      Tensor::Computed(DType::kInt8, {levels.shape()[0] + added, width}, {levels}, fill));
}

// A constant with one positive number, or one for each column.
bool ScalesColumns(const Tensor& scales, int64_t columns) {
  return scales.rank() <= 1 && (scales.size() == 1 || scales.size() == columns) &&
         std::ranges::all_of(scales.ToDoubles(), IsUsableScale);
}

Value* RoundingLayer(Builder& b, Value* x, const Tensor& given, Ints zeros, Value* scale) {
  const Tensor levels = IsSigned(given.dtype()) ? given : WithOtherSign(given);
  for (int64_t& zero : zeros) zero += IsSigned(given.dtype()) ? 0 : INT8_MIN;
  const int64_t rows = levels.shape()[0];
  const Ints repeated = RowsWithLowestLevel(levels);
  if (std::ssize(repeated) > 1 + rows / kRowsForEachRepeat) return nullptr;
  Value* data = ExtendedData(b, x, repeated);
  const auto product = [&](const Tensor& matrix, Value* factor) {
    Value* weights = Dequantize(b, b.Constant(ExtendedLevels(matrix, repeated)), factor,
                                b.Scalar(DType::kInt8, 0));
    weights->producer()->attributes.Set(kMeetsRoundedData, true);
    return b.Op("MatMul", {data, weights});
  };
  Value* y = product(levels, scale);
  if (std::ranges::count(zeros, 0) == std::ssize(zeros)) return y;
  // The kernel knows no zero points of weights. Their part is a multiple of each row's sum.
  const Tensor ones = Tensor::Splat(Tensor::FromInts(DType::kInt8, {}, {1}), {rows, 1});
  Value* shift =
      b.Mul(b.Constant(Tensor::FromInts(DType::kFloat32, {std::ssize(zeros)}, zeros)), scale);
  return b.Sub(y, b.Mul(product(ones, b.Scalar(DType::kFloat32, 1)), shift));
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
  const Tensor& levels = *weights->input(0)->constant();
  const Tensor* zeros = weights->input(2)->constant();
  if (levels.rank() != 2 || levels.shape()[0] < kEndsOfRange || levels.size() == 0 ||
      zeros == nullptr || Contains(ChannelAxes(*zeros, 2), 0) ||
      !ScalesColumns(*operands->constant->constant(), levels.shape()[1]))
    return nullptr;
  return RoundingLayer(b, rounding->input(0), levels, zeros->ToInts(), operands->constant);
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
