// Ops that turn indices into other indices.
#include <algorithm>

#include "handlers/registry.h"
#include "ir/axes.h"
#include "ir/match.h"
#include "onnx_ops/formulas/index_vectors.h"
#include "onnx_ops/formulas/running_totals.h"

namespace tf2onnx {
namespace {

Value* InvertPermutation(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input_of_rank(0, 1);
  // Folded here, as gradients pass the result to a Transpose, which needs a constant.
  if (const std::optional<Ints> known = ConstantInts(x)) {
    if (!IsPermutation(*known)) FailInvalid(ToString(*known), " is not a permutation");
    return b.Cast(b.Vector(Inverse(*known)), x->dtype());
  }
  return b.Op("ScatterElements", {x, x, b.Cast(RowNumbers(b, x), x->dtype())});
}

Value* UnravelIndex(NodeContext& node) {
  Builder& b = node.builder();
  Value* indices = node.input(0);
  Value* sizes = node.input_of_rank(1, 1);
  Value* strides = RunningProduct(b, sizes, 0, {.exclusive = true, .reverse = true});
  const Ints added = Iota(1, indices->rank() + 1);
  sizes = b.Unsqueeze(sizes, added);
  Value* steps = b.Div(indices, b.Unsqueeze(strides, added));
  return b.Sub(steps, b.Mul(b.Div(steps, sizes), sizes));
}

// The index in `to` of each letter of `from`.
Ints Positions(const std::string& from, const std::string& to) {
  Ints positions;
  if (from.size() == to.size() && from.size() <= kMaxRank) {
    for (const char letter : from) positions.push_back(static_cast<int64_t>(to.find(letter)));
  }
  if (positions.size() != to.size() || from.size() != to.size() || !IsPermutation(positions)) {
    FailInvalid("the formats '", from, "' and '", to, "' don't have the same letters");
  }
  return positions;
}

Value* DataFormatDimMap(NodeContext& node) {
  Builder& b = node.builder();
  const Ints table =
      Positions(node.attr<std::string>("src_format"), node.attr<std::string>("dst_format"));
  if (table.empty()) FailInvalid("its formats are empty");
  Value* axes = b.Op("Mod", {b.Int64(node.input(0)), b.Scalar(DType::kInt64, table.size())});
  return b.Gather(b.Cast(b.Vector(table), node.output_dtype()), axes);
}

// An input that is two shorter than the formats lists only the spatial axes.
Value* DataFormatVecPermute(NodeContext& node) {
  Builder& b = node.builder();
  std::string from = node.attr<std::string>("src_format");
  std::string to = node.attr<std::string>("dst_format");
  Ints table = Positions(to, from);
  const int64_t full_length = std::ssize(table);
  const bool has_depth = full_length == 5;
  for (std::string* format : {&from, &to}) {
    std::erase_if(*format,
                  [&](char c) { return c != 'H' && c != 'W' && (c != 'D' || !has_depth); });
  }
  std::ranges::copy(Positions(to, from), std::back_inserter(table));
  Value* x = node.input(0);
  Value* length = RowCount(b, x);
  Value* begin = b.Where(b.Equal(length, full_length), 0, full_length);
  Value* order = b.Slice(b.Vector(table), begin, b.Add(begin, length), {0});
  return b.Refine(b.Gather(x, order), x->type.shape);
}

}  // namespace

void RegisterIndexMaps(Registry& registry) {
  registry.Add("InvertPermutation", InvertPermutation);
  registry.Add("UnravelIndex", UnravelIndex);
  registry.Add("DataFormatDimMap", DataFormatDimMap);
  registry.Add("DataFormatVecPermute", DataFormatVecPermute);
}

}  // namespace tf2onnx
