#include "onnx_ops/symbolic_elements.h"

#include <algorithm>

#include "ir/axes.h"
#include "ir/match.h"
#include "onnx_ops/evaluate.h"
#include "onnx_ops/op_traits.h"
#include "onnx_ops/tensor_movement.h"

namespace tf2onnx {
namespace {

Ints SizesOf(const Value* value) { return *StaticSizes(value->type.shape); }

Tensor Numbered(const Value* value, int64_t first) {
  const Ints sizes = SizesOf(value);
  return Tensor::FromInts(DType::kInt64, sizes, Iota(first, first + ElementCount(sizes)));
}

// Runs the op on the elements' indices, and then looks the elements up by the result.
void PropagateMovement(Node& node) {
  Dims known;
  std::vector<Tensor> arguments;
  for (const Value* input : node.inputs()) {
    if (input == nullptr) return;
    if (arguments.empty() || node.op == "Concat") {
      const std::optional<Dims> elements = ElementsOf(input);
      if (!elements) return;
      arguments.push_back(Numbered(input, std::ssize(known)));
      known.insert(known.end(), elements->begin(), elements->end());
    } else if (input->constant() != nullptr) {
      arguments.push_back(*input->constant());
    } else {
      return;
    }
  }
  if (const auto moved = EvaluateMovement(node, arguments)) {
    for (int64_t i = 0; i < node.output_count(); ++i) {
      node.output(i)->elements = Pick(known, (*moved)[i].ToInts());
    }
  }
}

Dim Combine(const std::string& op, const Dim& a, const Dim& b) {
  if (op == "Add") return a + b;
  if (op == "Sub") return a - b;
  if (op == "Mul") return a * b;
  if (!a.IsNonNegative() || !b.is_static() || b.value() <= 0) return {};
  if (a.is_static()) return op == "Div" ? a.value() / b.value() : a.value() % b.value();
  if (op == "Div") return a.DividedExactlyBy(b.value());
  return a.DividedExactlyBy(b.value()).is_unknown() ? Dim() : Dim(0);
}

std::optional<Dims> BroadcastElements(const Value* value, const Ints& shape) {
  const std::optional<Dims> elements = ElementsOf(value);
  if (!elements) return std::nullopt;
  return Pick(*elements, Expanded(Numbered(value, 0), shape).ToInts());
}

std::optional<Dims> ArithmeticElements(const Node& node) {
  const Ints shape = SizesOf(node.output());
  std::optional<Dims> result = BroadcastElements(node.input(0), shape);
  const std::optional<Dims> other = BroadcastElements(node.input(1), shape);
  if (!result || !other) return std::nullopt;
  for (size_t i = 0; i < result->size(); ++i) {
    (*result)[i] = Combine(node.op, (*result)[i], (*other)[i]);
  }
  return result;
}

bool FitsInt32(const Dim& element) {
  // A size times a larger factor is more likely a hash than a size, and may overflow.
  constexpr int64_t kLargestScale = 1 << 24;
  return element.offset() == static_cast<int32_t>(element.offset()) &&
         (element.is_static() || (element.IsNonNegative() && element.scale() <= kLargestScale));
}

// A Cast keeps sizes, which fit int32. Other integers may wrap, so they become unknown.
Dims CastElements(Dims elements) {
  std::ranges::replace_if(elements, std::not_fn(FitsInt32), Dim());
  return elements;
}

std::optional<Dims> SingleOutputElements(const Node& node) {
  const Value* x = node.input(0);
  if (node.op == "Shape") return x->type.shape;
  if (node.op == "Size") return x->has_rank() ? Shape(Dims{ElementCount(x->dims())}) : std::nullopt;
  if (IsOneOf(node.op, {"Add", "Sub", "Mul", "Div", "Mod"})) return ArithmeticElements(node);
  std::optional<Dims> elements = ElementsOf(x);
  if (!elements) return std::nullopt;
  if (IsReshaping(node.op)) return elements;
  if (node.op == "Cast") return CastElements(*elements);
  if (node.op == "ReduceProd" && ElementCount(node.output()->dims()).Is(1)) {
    return Dims{ElementCount(*elements)};
  }
  return std::nullopt;
}

}  // namespace

bool HasTrackedElements(const Type& type) {
  // Enough for the paddings of a tensor of any rank that occurs.
  constexpr int64_t kMostTracked = 64;
  if ((type.dtype != DType::kInt32 && type.dtype != DType::kInt64) || type.list ||
      !StaticSizes(type.shape)) {
    return false;
  }
  const Dim count = ElementCount(*type.shape);
  return count.is_static() && count.value() <= kMostTracked;
}

std::optional<Dims> ElementsOf(const Value* value) {
  if (value->elements) return value->elements;
  if (!HasTrackedElements(value->type)) return std::nullopt;
  if (const Tensor* tensor = value->constant()) return ToDims(tensor->ToInts());
  return Dims(ElementCount(value->dims()).value());
}

bool HoldsOnlySizes(const Value* value) {
  const std::optional<Dims> elements = value != nullptr ? ElementsOf(value) : std::nullopt;
  return elements && std::ranges::all_of(*elements, FitsInt32);
}

void PropagateElements(Node& node) {
  const auto is_tracked = [](const Value* value) { return HasTrackedElements(value->type); };
  if (node.inputs().empty() || !std::ranges::all_of(node.outputs(), is_tracked)) return;
  if (IsOneOf(node.op, {"Concat", "Expand", "Gather", "Slice", "Split", "Tile", "Transpose"})) {
    PropagateMovement(node);
  } else {
    node.output()->elements = SingleOutputElements(node);
  }
}

}  // namespace tf2onnx
