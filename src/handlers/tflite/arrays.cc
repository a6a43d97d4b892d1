// Operators that move or pick elements, and take their arguments otherwise than TensorFlow's ops
// do.

#include "onnx_ops/formulas/arrays.h"

#include "base/limits.h"
#include "handlers/registry.h"
#include "handlers/tflite/operands.h"
#include "handlers/tflite/tensorflow_twins.h"
#include "ir/axes.h"
#include "ir/match.h"
#include "onnx_ops/slice_bounds.h"

namespace tf2onnx {
namespace {

// Kernels take a tensor of one element for a scalar.
auto WithScalarsAt(Ints indices, const char* op) {
  return [op, indices = std::move(indices)](NodeContext& node) {
    Values inputs = node.inputs();
    for (const int64_t index : indices) {
      Value* scalar = node.scalar_input(index);
      inputs[index] = scalar;
    }
    Attributes attributes;
    if (node.has_attr("axis")) attributes.Set("axis", node.attr<int64_t>("axis"));
    return AsTensorFlow(node, op, inputs, attributes);
  };
}

Values Joined(NodeContext& node) {
  Values inputs = node.inputs();
  inputs.push_back(node.builder().Scalar(DType::kInt32, node.attr_or<int64_t>("axis", 0)));
  return {Activated(node, AsTensorFlow(node, "ConcatV2", inputs)[0])};
}

Values Padded(NodeContext& node) {
  if (node.optional_input(2) == nullptr)
    return AsTensorFlow(node, "Pad", {node.input(0), node.input(1)});
  return AsTensorFlow(node, "PadV2", {node.input(0), node.input(1), node.scalar_input(2)});
}

// Old files have the shape in the options, where [0] means a scalar.
Values Reshaped(NodeContext& node) {
  Value* shape = node.optional_input(1);
  if (shape == nullptr || shape->dtype() != DType::kInt32 ||
      (shape->has_rank() && shape->rank() != 1)) {
    const Ints sizes = node.attr_or<Ints>("new_shape", {});
    shape = node.builder().Vector(sizes == Ints{0} ? Ints{} : sizes);
  }
  return AsTensorFlow(node, "Reshape", {node.input(0), shape});
}

// A bool for each element of the vector.
Value* FlagsOfMask(Builder& b, uint32_t mask, const Value* vector) {
  const int64_t length = LengthOf(vector);
  if (length > 32) FailInvalid("it has more positions than its masks have bits");
  Ints bits(length);
  for (int64_t i = 0; i < length; ++i) bits[i] = (mask >> i) & 1;
  return b.Constant(Tensor::FromInts(DType::kBool, {length}, bits));
}

// TensorFlow takes the start of a shrunk axis even where it is masked. TFLite takes 0.
Value* MaskedBegins(const NodeContext& node) {
  const auto both = static_cast<uint32_t>(node.attr_or<int64_t>("begin_mask", 0) &
                                          node.attr_or<int64_t>("shrink_axis_mask", 0));
  if (both == 0) return node.input(1);
  Builder& b = node.builder();
  return b.Where(FlagsOfMask(b, both, node.input(1)), 0, node.input(1));
}

// With `offset`, each end is a distance from its start.
Value* EndsAfterOffsets(const NodeContext& node) {
  if (node.flag("ellipsis_mask") || node.flag("new_axis_mask"))
    FailUnsupported("an offset with an ellipsis or new axes is not supported");
  Builder& b = node.builder();
  Value* x = node.input(0);
  Value* begins = IndexInput(node, 1);
  Value* sizes = b.Sizes(x, Iota(0, std::min(LengthOf(begins), x->rank())));
  Value* goes_back = b.Int64(b.Less(IndexInput(node, 3), 0));
  Value* last = b.Sub(sizes, goes_back);
  Value* starts = b.Min(b.Max(Wrapped(b, begins, sizes), b.Sub(0, goes_back)), last);
  if (const auto mask = static_cast<uint32_t>(node.attr<int64_t>("begin_mask")))
    starts = b.Where(FlagsOfMask(b, mask, begins), b.Mul(last, goes_back), starts);
  return b.Cast(b.Add(starts, IndexInput(node, 2)), node.input(1)->dtype());
}

Values StridedSliced(NodeContext& node) {
  Value* ends = node.attr_or("offset", false) ? EndsAfterOffsets(node) : node.input(2);
  return AsTensorFlow(node, "StridedSlice",
                      {node.input(0), MaskedBegins(node), ends, node.input(3)},
                      node.source().attributes);
}

// Cuts `x` down to the update one axis at a time, and joins the parts around it again.
Value* WithUpdate(Builder& b, Value* x, Value* update, Value* starts, int64_t axis) {
  if (axis == x->rank()) return update;
  if (x->dim(axis).SameAs(update->dim(axis))) return WithUpdate(b, x, update, starts, axis + 1);
  Value* length = b.Sizes(update, {axis});
  Value* begin =
      b.Max(b.Min(b.Slice(starts, 0, axis, axis + 1), b.Sub(b.Sizes(x, {axis}), length)), 0);
  Value* end = b.Add(begin, length);
  Value* middle =
      WithUpdate(b, b.RefineAxis(b.Slice(x, begin, end, {axis}), axis, update->dim(axis)), update,
                 starts, axis + 1);
  Value* whole = b.Concat({b.Slice(x, b.Vector({0}), begin, {axis}), middle,
                           b.Slice(x, end, b.Vector({kToTheEnd}), {axis})},
                          axis);
  return b.Refine(whole, x->type.shape);
}

Value* UpdatedSlice(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input(0);
  return WithUpdate(b, x, node.input_of_rank(1, x->rank()),
                    b.Refine(IndexInput(node, 2), Dims{x->rank()}), 0);
}

Ints CountsForEachAxis(const NodeContext& node, int64_t index, std::string_view what) {
  Ints counts = node.ConstantInts(index, what);
  const auto is_count = [](int64_t count) { return count >= 1 && count <= kMostUnrolledSteps; };
  if (std::ssize(counts) != node.input(0)->rank() || !std::ranges::all_of(counts, is_count))
    FailInvalid("its ", what, " can't be ", ToString(counts));
  return counts;
}

Value* Dilated(NodeContext& node) {
  Builder& b = node.builder();
  const Ints steps = CountsForEachAxis(node, 1, "dilations");
  Value* x = node.input(0);
  Value* is_given = b.Expand(b.Scalar(DType::kFloat32, 1), b.ShapeOf(x));
  for (int64_t axis = 0; axis < x->rank(); ++axis) {
    x = Spread(b, x, axis, steps[axis]);
    is_given = Spread(b, is_given, axis, steps[axis]);
  }
  return b.Where(b.Less(0, is_given), x, node.scalar_input(2));
}

// Each axis is reduced in turn, by combining a slice for each place in the window.
Value* ReducedWindows(NodeContext& node) {
  static const std::map<std::string, const char*> kOps = {
      {"ADD", "AddV2"},       {"MUL", "Mul"},        {"MINIMUM", "Minimum"},
      {"MAXIMUM", "Maximum"}, {"ALL", "LogicalAnd"}, {"ANY", "LogicalOr"}};
  const auto op = kOps.find(node.attr<std::string>("reduce_function"));
  if (op == kOps.end()) FailUnsupported("its function is not supported");
  Builder& b = node.builder();
  const auto combined = [&](Value* x, Value* y) {
    return TensorFlowStep(node, op->second, {x, y}, {}, {x->dtype()})[0];
  };
  const Ints sizes = CountsForEachAxis(node, 2, "window");
  const Ints strides = CountsForEachAxis(node, 3, "strides");
  const Ints dilations = CountsForEachAxis(node, 4, "dilations");
  Value* x = node.input(0);
  for (int64_t axis = 0; axis < x->rank(); ++axis) {
    Value* total = nullptr;
    for (int64_t i = 0; i < sizes[axis]; ++i) {
      const int64_t behind = (sizes[axis] - 1 - i) * dilations[axis];
      Value* part =
          b.Slice(x, b.Vector({i * dilations[axis]}), b.Vector({behind > 0 ? -behind : kToTheEnd}),
                  {axis}, b.Vector({strides[axis]}));
      total = total != nullptr ? combined(total, part) : part;
    }
    x = total;
  }
  return combined(x, node.scalar_input(1));
}

}  // namespace

void RegisterTfliteArrays(Registry& registry) {
  registry.Add("ARG_MAX", WithScalarsAt({1}, "ArgMax"));
  registry.Add("ARG_MIN", WithScalarsAt({1}, "ArgMin"));
  registry.Add("ONE_HOT", WithScalarsAt({1, 2, 3}, "OneHot"));
  registry.Add("SPLIT", WithScalarsAt({0}, "Split"));
  registry.Add("SPLIT_V", WithScalarsAt({2}, "SplitV"));
  registry.Add("TOPK_V2", WithScalarsAt({1}, "TopKV2"));
  registry.Add("CONCATENATION", Joined);
  registry.Add("DILATE", Dilated);
  registry.Add("DYNAMIC_UPDATE_SLICE", UpdatedSlice);
  registry.Add({"PAD", "PADV2"}, Padded);
  registry.Add("REDUCE_WINDOW", ReducedWindows);
  registry.Add("RESHAPE", Reshaped);
  registry.Add("STRIDED_SLICE", StridedSliced);
  registry.Limit({"DILATE", "REDUCE_WINDOW"}, "the sizes and steps must be constant");
  registry.Limit("STRIDED_SLICE", "an offset only without an ellipsis or new axes");
}

}  // namespace tf2onnx
