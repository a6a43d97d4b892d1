#include "legalize/onnx/free_sizes.h"

#include <algorithm>

#include "absl/strings/str_split.h"
#include "ir/axes.h"
#include "ir/match.h"
#include "onnx_ops/formulas/contractions.h"
#include "onnx_ops/formulas/transposed_products.h"

namespace tf2onnx {

Value* SliceWithHiddenBounds(Builder& b, const Node& slice, int opset) {
  Value* x = slice.input(0);
  const std::optional<Ints> axes = ConstantInts(slice.optional_input(3));
  if (opset != 10 || !axes || !x->has_rank() || slice.input(1)->constant() == nullptr ||
      slice.input(2)->constant() == nullptr) {
    return nullptr;
  }
  const auto cut = std::ranges::find_if(*axes, [&](int64_t axis) {
    return !x->dim(axis).is_static() && !x->dim(axis).SameAs(slice.output()->dim(axis));
  });
  if (cut == axes->end()) return nullptr;
  Value* size = b.Sizes(x, {NormalizeAxis(*cut, x->rank())});
  Values inputs = slice.inputs();
  inputs[1] = b.Add(inputs[1], b.Div(size, b.Add(size, 1)));
  return b.Raw("Slice", inputs, {}, {slice.output()->type})->output();
}

Value* EinsumAsProduct(Builder& b, const Node& einsum, int /*opset*/) {
  const auto is_static = [](const Value* x) { return StaticSizes(x->type.shape).has_value(); };
  if (einsum.inputs().size() != 2 || std::ranges::all_of(einsum.inputs(), is_static))
    return nullptr;
  const std::vector<std::string> sides =
      absl::StrSplit(einsum.attributes.Get<std::string>("equation"), "->");
  const std::vector<std::string> terms = absl::StrSplit(sides[0], ',');
  if (sides.size() != 2 || terms.size() != 2) return nullptr;
  const std::optional<Labelled> left = WithLabels(einsum.input(0), terms[0]);
  const std::optional<Labelled> right = WithLabels(einsum.input(1), terms[1]);
  if (!left || !right) return nullptr;
  const Ints result = LabelsOf(sides[1], std::max(left->EllipsisRank(), right->EllipsisRank()));
  return Contracted(b, *left, *right, result, MultiplyTransposed).InOrder(b, result);
}

}  // namespace tf2onnx
