// Layers that combine several tensors.

#include "handlers/keras/families.h"
#include "handlers/keras/layer_call.h"
#include "handlers/keras/normalizations.h"
#include "onnx_ops/formulas/elementary.h"

namespace tf2onnx {
namespace {

// Keras 3 lets a float win over an integer, and a type win over one that it holds.
Values WithCommonType(Builder& b, Values inputs) {
  DType common = inputs[0]->dtype();
  for (const Value* input : inputs) {
    const DType own = input->dtype();
    const bool differs_in_kind = IsFloat(own) != IsFloat(common);
    if (own == common || own == DType::kBool) continue;
    if (!IsNumberOrBool(own) || !IsNumberOrBool(common) ||
        (!differs_in_kind && common != DType::kBool && !HoldsExactly(own, common) &&
         !HoldsExactly(common, own)))
      FailUnsupported("it can't combine ", NameOf(common), " and ", NameOf(own));
    if (common == DType::kBool || (differs_in_kind ? IsFloat(own) : HoldsExactly(own, common)))
      common = own;
  }
  for (Value*& input : inputs) input = b.Cast(input, common);
  return inputs;
}

// An input with fewer axes gets more after the batch, and loses its mask on the way.
struct MergedInputs {
  explicit MergedInputs(LayerCall& call)
      : values(WithCommonType(call.builder(), call.inputs())),
        masks(call.argument(-1, "masks").tensors()) {
    Builder& b = call.builder();
    masks.resize(values.size());
    const int64_t rank = std::ranges::max(values, {}, &Value::rank)->rank();
    for (size_t i = 0; i < values.size(); ++i) {
      if (const int64_t own = values[i]->rank(); own < rank && own > 0) {
        values[i] = b.Unsqueeze(values[i], Iota(1, 1 + rank - own));
        masks[i] = nullptr;
      }
      if (masks[i] != nullptr)
        masks[i] = b.Unsqueeze(b.Cast(masks[i], DType::kBool), {masks[i]->rank()});
    }
  }

  Values values;
  // With a last axis of 1; null for an input without one.
  Values masks;
};

Value* Folded(const LayerCall& call, const char* op, const Values& values) {
  Value* y = values[0];
  for (Value* x : values | std::views::drop(1)) y = call.Tf(op, {y, x});
  return y;
}

Value* AverageLayer(LayerCall& call) {
  const Values values = MergedInputs(call).values;
  Value* sum = Folded(call, "AddV2", values);
  Builder& b = call.builder();
  const DType quotient = SizeOf(sum->dtype()) > 2 ? DType::kFloat64 : DType::kFloat32;
  return b.Div(IsFloat(sum->dtype()) ? sum : b.Cast(sum, quotient), values.size());
}

Value* SubtractLayer(LayerCall& call) {
  const Values values = MergedInputs(call).values;
  if (values.size() != 2) FailInvalid("it takes two inputs");
  return Folded(call, "Sub", values);
}

// A masked factor counts as 1, and where all are masked the product is 0.
Value* MultiplyLayer(LayerCall& call) {
  Builder& b = call.builder();
  auto [values, masks] = MergedInputs(call);
  for (size_t i = 0; i < values.size(); ++i) {
    if (masks[i] != nullptr) values[i] = b.Where(masks[i], values[i], 1);
  }
  Value* product = Folded(call, "Mul", values);
  return std::ranges::count(masks, nullptr) > 0
             ? product
             : b.Where(Folded(call, "LogicalOr", masks), product, 0);
}

// A masked operand is replaced by the other one.
Value* ExtremeLayer(LayerCall& call) {
  Builder& b = call.builder();
  const auto [values, masks] = MergedInputs(call);
  Value* y = values[0];
  Value* mask = masks[0];
  for (size_t i = 1; i < values.size(); ++i) {
    Value* x = masks[i] != nullptr ? b.Where(masks[i], values[i], y) : values[i];
    y = call.Tf(call.op(), {mask != nullptr ? b.Where(mask, y, x) : y, x});
    mask = mask != nullptr && masks[i] != nullptr ? b.Or(mask, masks[i]) : nullptr;
  }
  return y;
}

Value* ConcatenateLayer(LayerCall& call) {
  const Values values = WithCommonType(call.builder(), call.inputs());
  return call.builder().Concat(values,
                               NormalizeAxis(call.setting("axis").integer(-1), values[0]->rank()));
}

// Keras spreads each mask over its input, joins those, and reduces the last axis.
Value* ConcatenatedMask(LayerCall& call) {
  Builder& b = call.builder();
  const Values values = call.argument(0, "inputs").tensors();
  Values masks = call.argument(1, "masks").tensors();
  if (values.empty() || masks.size() != values.size() || std::ranges::count(values, nullptr) > 0)
    FailInvalid("it needs one mask for each input");
  const int64_t last = NormalizeAxis(-1, values[0]->rank());
  const int64_t axis = NormalizeAxis(call.setting("axis").integer(-1), last + 1);
  const bool needs_one = call.version().IsAtLeast(3, 4);
  for (size_t i = 0; i < masks.size(); ++i) {
    if (values[i]->rank() != last + 1) FailInvalid("its inputs differ in rank");
    Value*& mask = masks[i];
    if (mask == nullptr)
      mask = b.Expand(b.Scalar(DType::kBool, 1), b.Sizes(values[i], Iota(0, last)));
    mask = b.Cast(mask, DType::kBool);
    if (mask->rank() > last) mask = call.Tf(needs_one ? "Any" : "All", {mask, b.Vector({last})});
  }
  return axis != last ? b.Concat(masks, axis)
                      : Folded(call, needs_one ? "LogicalOr" : "LogicalAnd", masks);
}

Value* DotLayer(LayerCall& call) {
  Builder& b = call.builder();
  Values values = WithCommonType(b, call.inputs());
  if (values.size() != 2) FailInvalid("it takes two inputs");
  const Ints axes = call.setting("axes").integers(2, -1);
  std::array<std::string, 2> labels;
  std::string result = "a";
  for (const int side : {0, 1}) {
    constexpr int64_t kMostAxes = 12;
    const int64_t axis = NormalizeAxis(axes[side], values[side]->rank());
    if (axis == 0 || values[side]->rank() > kMostAxes)
      call.setting("axes").Reject("after the batch");
    if (call.setting("normalize").flag()) {
      Value* unit = WithUnitLength(b, InWorkingPrecision(b, values[side]), {axis},
                                   call.is_keras3() ? 1e-14 : 1e-12);
      values[side] = b.Cast(unit, values[side]->dtype());
    }
    for (const int64_t each : Iota(0, values[side]->rank())) {
      if (each != 0 && each != axis) result += static_cast<char>('a' + result.size());
      labels[side] += each == 0 ? 'a' : each == axis ? 'z' : result.back();
    }
  }
  Value* y = call.Tf("Einsum", values,
                     {{"equation", absl::StrCat(labels[0], ",", labels[1], "->", result)}});
  return result.size() == 1 ? b.Unsqueeze(y, {1}) : y;
}

}  // namespace

void RegisterKerasMerges(Registry& registry) {
  AddLayer(registry, "Add",
           [](LayerCall& call) { return Folded(call, "AddV2", MergedInputs(call).values); });
  AddLayer(registry, "Average", AverageLayer);
  AddLayer(registry, "Concatenate", ConcatenateLayer);
  AddLayer(registry, kConcatenatedMask, ConcatenatedMask);
  AddLayer(registry, "Dot", DotLayer);
  AddLayer(registry, {"Maximum", "Minimum"}, ExtremeLayer);
  AddLayer(registry, "Multiply", MultiplyLayer);
  AddLayer(registry, "Subtract", SubtractLayer);
}

}  // namespace tf2onnx
