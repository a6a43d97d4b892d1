#include "onnx_ops/simplify.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "ir/axes.h"
#include "ir/match.h"
#include "onnx_ops/op_traits.h"
#include "onnx_ops/quantization.h"

namespace tf2onnx {
namespace {

bool HasResultShape(const Value* value, const Node& node) {
  const Value* result = node.output();
  return value->has_rank() && result->has_rank() && SameDims(value->dims(), result->dims());
}

Value* InputIfSameShape(Builder& /*builder*/, const Node& node) {
  return HasResultShape(node.input(0), node) ? node.input(0) : nullptr;
}

Value* SimplifyCast(Builder& builder, const Node& node) {
  Value* middle = node.input(0);
  const DType to = node.output()->dtype();
  if (middle->dtype() == to) return middle;
  const Node* inner = MadeBy(middle, "Cast");
  if (inner == nullptr) return nullptr;
  Value* source = inner->input(0);
  const bool holds_sizes =
      middle->elements && source->elements && SameDims(*middle->elements, *source->elements);
  if (!holds_sizes && !HoldsExactly(middle->dtype(), source->dtype())) return nullptr;
  // Through a float, an integer that is too large saturates; cast directly, it would wrap.
  const bool same_kind = IsFloat(middle->dtype()) == IsFloat(source->dtype());
  return to == source->dtype() || (same_kind && to != DType::kString) ? builder.Cast(source, to)
                                                                      : nullptr;
}

Value* SimplifyTranspose(Builder& builder, const Node& node) {
  const Ints& perm = node.attributes.Get<Ints>("perm");
  if (IsIdentity(perm)) return builder.Refine(node.input(0), node.output()->type.shape);
  const Node* inner = MadeBy(node.input(0), "Transpose");
  if (inner == nullptr) return nullptr;
  return builder.Transpose(inner->input(0), Pick(inner->attributes.Get<Ints>("perm"), perm));
}

// Limits the recursion of SimplifyShape(), which goes one level deeper for each such node.
bool EndsLongChainOfMoves(const Value* value) {
  constexpr int kLongestChain = 16;
  for (int step = 0; step < kLongestChain; ++step) {
    const Node* above = value->producer();
    if (above == nullptr || !IsOneOf(above->op, {"ReverseSequence", "Slice", "Transpose"}))
      return false;
    value = above->input(0);
  }
  return true;
}

Value* SimplifyShape(Builder& builder, const Node& node) {
  if (EndsLongChainOfMoves(node.input(0))) return nullptr;
  // Takes the shape from above a reversal, which may then be unused and need not be computed.
  const Node* above = node.input(0)->producer();
  if (above != nullptr && IsOneOf(above->op, {"ReverseSequence", "Slice"}) &&
      HasResultShape(above->input(0), *above)) {
    return builder.ShapeOf(above->input(0));
  }
  const Node* transpose = MadeBy(node.input(0), "Transpose");
  if (transpose == nullptr || !transpose->input(0)->has_rank()) return nullptr;
  return builder.Sizes(transpose->input(0), transpose->attributes.Get<Ints>("perm"));
}

Value* SimplifyReshape(Builder& builder, const Node& node) {
  if (Value* same = InputIfSameShape(builder, node)) return same;
  const Shape& result = node.output()->type.shape;
  if (!result) return nullptr;
  Value* x = node.input(0);
  if (const Node* inner = x->producer(); inner != nullptr && IsReshaping(inner->op)) {
    if (HasResultShape(inner->input(0), node)) return inner->input(0);
    if (ConstantReshapeTarget(inner->input(0)->type.shape, *result)) x = inner->input(0);
  }
  const bool already_plain = !node.attributes.Has("allowzero");
  if (already_plain && x == node.input(0)) return nullptr;
  std::optional<Ints> target = ConstantReshapeTarget(x->type.shape, *result);
  if (!target) return nullptr;
  Node* plain = builder.Raw("Reshape", {x, builder.Vector(*target)}, {}, {node.output()->type});
  if (node.output()->elements) plain->output()->elements = node.output()->elements;
  return builder.Refine(plain->output(), result);
}

Value* SimplifySqueezePair(Builder& /*builder*/, const Node& node) {
  const Node* inner = MadeBy(node.input(0), node.op == "Squeeze" ? "Unsqueeze" : "Squeeze");
  const auto axes = ConstantInts(node.optional_input(1));
  if (inner == nullptr || !axes || axes != ConstantInts(inner->optional_input(1))) return nullptr;
  return inner->input(0);
}

Value* SimplifySlice(Builder& builder, const Node& node) {
  const Value* steps = node.optional_input(4);
  if (steps != nullptr) {
    const auto values = ConstantInts(steps);
    if (!values || values != Ints(values->size(), 1)) return nullptr;
  }
  return InputIfSameShape(builder, node);
}

// If the vector was built from scalars, returns the one at index `place`. Otherwise null.
Value* PackedScalar(Builder& builder, Value* vector, int64_t place) {
  const Node* node = vector->producer();
  if (node == nullptr || !StaticSizes(vector->type.shape) || vector->rank() != 1) return nullptr;
  if (node->op == "Unsqueeze") return place == 0 ? node->input(0) : nullptr;
  if (node->op == "Cast") {
    Value* scalar =
        MadeBy(node->input(0), "Cast") ? nullptr : PackedScalar(builder, node->input(0), place);
    return scalar != nullptr ? builder.Cast(scalar, vector->dtype()) : nullptr;
  }
  if (node->op != "Concat") return nullptr;
  for (Value* part : node->inputs()) {
    if (!StaticSizes(part->type.shape) || place < 0) break;
    if (place == 0 && MadeBy(part, "Unsqueeze") != nullptr) return part->producer()->input(0);
    place -= part->dim(0).value();
  }
  return nullptr;
}

Value* SimplifyGather(Builder& builder, const Node& node) {
  const auto indices = ConstantInts(node.input(1));
  if (indices && node.input(1)->rank() == 0)
    return PackedScalar(builder, node.input(0), indices->at(0));
  return indices && IsIdentity(*indices) ? InputIfSameShape(builder, node) : nullptr;
}

Value* SimplifyPad(Builder& /*builder*/, const Node& node) {
  const auto pads = ConstantInts(node.input(1));
  return pads && pads == Ints(pads->size(), 0) ? node.input(0) : nullptr;
}

// Drops empty parts, so that they need not be computed.
Value* SimplifyConcat(Builder& builder, const Node& node) {
  if (node.inputs().size() == 1) return node.input(0);
  const int64_t axis = node.attributes.Get<int64_t>("axis");
  Values parts = node.inputs();
  std::erase_if(parts,
                [&](const Value* part) { return part->has_rank() && part->dim(axis).Is(0); });
  if (parts.empty() || parts.size() == node.inputs().size()) return nullptr;
  return builder.Concat(parts, axis);
}

bool IsAll(const Value* value, double number) {
  const Tensor* tensor = value->constant();
  if (tensor == nullptr || !tensor->is_small() || !IsNumberOrBool(tensor->dtype())) return false;
  return std::ranges::count(tensor->ToDoubles(), number) == tensor->size();
}

Value* SimplifyArithmetic(Builder& /*builder*/, const Node& node) {
  const bool adds = node.op == "Add" || node.op == "Sub";
  if (adds && IsFloat(node.output()->dtype())) return nullptr;  // -0 + 0 is not -0.
  const double neutral = adds ? 0 : 1;
  if (IsAll(node.input(1), neutral) && HasResultShape(node.input(0), node)) return node.input(0);
  const bool commutes = node.op == "Add" || node.op == "Mul";
  if (commutes && IsAll(node.input(0), neutral) && HasResultShape(node.input(1), node)) {
    return node.input(1);
  }
  return nullptr;
}

Value* SimplifyWhere(Builder& /*builder*/, const Node& node) {
  if (IsAll(node.input(0), 1) && HasResultShape(node.input(1), node)) return node.input(1);
  if (IsAll(node.input(0), 0) && HasResultShape(node.input(2), node)) return node.input(2);
  return nullptr;
}

}  // namespace

std::optional<Ints> ConstantReshapeTarget(const Shape& from, const Dims& to) {
  Ints target;
  for (size_t axis = 0; axis < to.size(); ++axis) {
    const bool copies = from && axis < from->size() && (*from)[axis].SameAs(to[axis]);
    if (to[axis].is_static() && to[axis].value() > 0) {
      target.push_back(to[axis].value());
    } else if (to[axis].Is(0) && !copies) {
      return std::nullopt;
    } else {
      target.push_back(copies ? 0 : -1);
    }
  }
  // Beside a size that may be 0 at run time, -1 would be ambiguous.
  const auto open = std::ranges::count(target, -1);
  if (open > 1 || (open == 1 && Contains(target, 0))) return std::nullopt;
  return target;
}

Value* Simplify(Builder& builder, const Node& node) {
  using Rule = Value* (*)(Builder&, const Node&);
  static const absl::flat_hash_map<std::string_view, Rule> rules = {
      {"Add", SimplifyArithmetic},      {"Cast", SimplifyCast},
      {"Concat", SimplifyConcat},       {"Div", SimplifyArithmetic},
      {"Expand", InputIfSameShape},     {"Gather", SimplifyGather},
      {"Mul", SimplifyArithmetic},      {"Pad", SimplifyPad},
      {"Reshape", SimplifyReshape},     {"Shape", SimplifyShape},
      {"Slice", SimplifySlice},         {"Squeeze", SimplifySqueezePair},
      {"Sub", SimplifyArithmetic},      {"Tile", InputIfSameShape},
      {"Transpose", SimplifyTranspose}, {"Unsqueeze", SimplifySqueezePair},
      {"Where", SimplifyWhere},
  };
  const auto found = rules.find(node.op);
  if (Value* simpler = found != rules.end() ? found->second(builder, node) : nullptr)
    return simpler;
  return MovesElements(node.op) ? MoveLevels(builder, node) : nullptr;
}

}  // namespace tf2onnx
