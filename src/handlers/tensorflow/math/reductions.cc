// Ops that reduce some axes to one value.
#include "handlers/tensorflow/math/reductions.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/limits.h"
#include "handlers/registry.h"
#include "ir/axes.h"
#include "ir/match.h"
#include "onnx_ops/control_flow.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/formulas/elementary.h"
#include "onnx_ops/integer_bounds.h"
#include "onnx_ops/slice_bounds.h"
#include "onnx_ops/symbolic_elements.h"

namespace tf2onnx {
namespace {

// For a tensor of unknown rank, TensorFlow spells "all axes" as range(rank(x)).
bool IsAllAxesOf(const Value* axes, const Value* x) {
  const Node* cast = MadeBy(LimitOfCount(axes), "Cast");
  const Node* size = MadeBy(cast != nullptr ? cast->input(0) : nullptr, "Size");
  const Node* shape = MadeBy(size != nullptr ? size->input(0) : nullptr, "Shape");
  return shape != nullptr && shape->input(0) == x;
}

// The axes as a vector of int64, or null for all of them.
Value* AxesOf(NodeContext& node) {
  if (IsAllAxesOf(node.input(1), node.input(0))) return nullptr;
  return node.builder().Reshape(node.builder().Int64(node.input(1)), Ints{-1});
}

// Reduces one axis, and keeps it with size 1.
using AxisReduction = std::function<Value*(Builder&, Value* x, int64_t axis)>;

// Reduces axes that are known only at run time, with one If for each axis of `x`.
Value* ReduceInBranches(Builder& b, const AxisReduction& along, Value* x, Value* axes,
                        bool keep_dims) {
  const int64_t rank = x->rank();
  if (rank == 0) return x;
  Value* hits = b.Int64(b.Equal(b.Unsqueeze(b.Vector(Iota(0, rank)), {1}), axes));
  Value* is_reduced = b.Less(0, b.Reduce("ReduceSum", hits, {1}, false));
  for (int64_t axis = 0; axis < rank; ++axis) {
    const Branch reduce = [&](Builder& in) { return Values{along(in, x, axis)}; };
    const Branch skip = [&](Builder& /*in*/) { return Values{x}; };
    x = BuildIf(b, b.Gather(is_reduced, b.Scalar(DType::kInt64, axis)), reduce, skip)[0];
  }
  if (keep_dims) return x;
  // Adds one axis to squeeze, as a Squeeze with no axes would drop every size of 1.
  return b.Op("Squeeze", {b.Unsqueeze(x, {rank}), b.Concat({axes, b.Vector({rank})})});
}

// Reduces negative axes of a tensor of unknown rank. ONNX Runtime 1.26 ignores them if the tensor
// is empty, so the result is reshaped to the right shape. If a reduced axis is the empty one, that
// Reshape fails the run.
Value* ReduceFromTheEnd(Builder& b, std::string_view op, Value* x, Ints axes, bool keep_dims) {
  std::ranges::sort(axes);
  axes.erase(std::ranges::unique(axes).begin(), axes.end());
  Value* y = b.Reduce(op, x, axes, true);
  Value* shape = b.ShapeOf(y);
  for (const int64_t axis : axes) {
    Values parts = {b.Slice(shape, 0, 0, axis), b.Vector({1})};
    if (axis != -1) parts.push_back(b.Slice(shape, 0, axis + 1, kToTheEnd));
    shape = b.Concat(parts);
  }
  y = b.Op("Reshape", {y, shape});
  return keep_dims ? y : b.Squeeze(y, axes);
}

// Avoids negative axes, which ONNX Runtime ignores on an empty tensor, and an empty list of axes,
// which means all axes in ONNX.
Value* ReduceAlong(NodeContext& node, std::string_view op, Value* x, Value* axes, bool keep_dims) {
  Builder& b = node.builder();
  const Attributes attributes = {{"keepdims", int64_t{keep_dims}}};
  if (axes == nullptr) return b.Op(op, {x}, attributes);
  const Dim count = axes->dim(0);
  if (count.Is(0)) return x;
  const std::optional<Ints> known = ConstantInts(axes);
  if (known && x->has_rank()) return b.Reduce(op, x, NormalizeAxes(*known, x->rank()), keep_dims);
  const bool takes_input = node.opset() >= (op == "ReduceSum" ? 13 : 18);
  if (known && std::ranges::min(*known) >= 0) return b.Op(op, {x, axes}, attributes);
  if (known && !takes_input) return ReduceFromTheEnd(b, op, x, *known, keep_dims);
  Value* rank = b.Op("Size", {b.ShapeOf(x)});
  axes = b.Op("Mod", {axes, b.Max(rank, 1)});
  Value* y = nullptr;
  if (!takes_input && x->has_rank()) {
    const auto along = [op](Builder& in, Value* each, int64_t axis) {
      return in.Reduce(op, each, {axis}, true);
    };
    y = ReduceInBranches(b, along, x, axes, keep_dims);
  } else if (count.is_static()) {
    y = b.Op(op, {x, axes}, attributes);
  } else {
    const Ints extra = {ResolveAxis(-1, x, 1)};
    y = b.Op(op, {b.Unsqueeze(x, extra), b.Concat({axes, b.Unsqueeze(rank, {0})})}, attributes);
    if (keep_dims) y = b.Squeeze(y, extra);
  }
  if (keep_dims || !x->has_rank() || !count.is_static()) return y;
  if (count.value() > x->rank()) FailInvalid("it has more axes than ", ToString(x->type));
  return b.Refine(y, Dims(x->rank() - count.value()));
}

Value* Reduce(NodeContext& node, std::string_view op, Value* x) {
  return ReduceAlong(node, op, x, AxesOf(node), node.attr<bool>("keep_dims"));
}

Value* Sum(NodeContext& node) { return Reduce(node, "ReduceSum", node.input(0)); }

// An exact integer product along an axis: multiplies its two halves until one element is left.
Value* WrappingProduct(Builder& b, Value* x, int64_t axis) {
  const auto with_one_more = [axis](Builder& in, Value* factors) {
    // Pad takes integers only from opset 11.
    Value* shape = in.Concat({in.Sizes(factors, Iota(0, axis)), in.Vector({1}),
                              in.Sizes(factors, Iota(axis + 1, factors->rank()))});
    return in.Concat({factors, in.Expand(in.Scalar(factors->dtype(), 1), shape)}, axis);
  };
  const LoopBody halve = [&](Builder& in, Value* /*step*/, const Values& carried) {
    Value* factors = with_one_more(in, carried[0]);
    Value* half = in.Div(in.Sizes(factors, {axis}), 2);
    return LoopStep{{in.Mul(in.Slice(factors, in.Vector({0}), half, {axis}),
                            in.Slice(factors, half, in.Add(half, half), {axis}))}};
  };
  const Dim size = x->dim(axis);
  if (size.Is(1)) return x;
  if (!size.is_static() || size.Is(0)) x = with_one_more(b, x);
  const int64_t steps =
      std::bit_width(static_cast<uint64_t>(size.is_static() ? size.value() : kLargestSize));
  Value* product = RepeatSteps(b, b.Vector({steps}), {x}, halve, size.is_static() ? steps : 0)[0];
  return b.RefineAxis(product, axis, 1);
}

bool IsExactInFloat64(const Value* x, const Value* axes) {
  if (!IsInteger(x->dtype()) || IsMadeOfSizes(x)) return true;
  const std::optional<int64_t> count = ReducedCount(x, axes);
  const double largest = LargestMagnitude(x);
  return largest <= 1 || (count && std::pow(largest, static_cast<double>(*count)) < 0x1p31);
}

Value* Prod(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input(0);
  Value* axes = AxesOf(node);
  if (!node.target().Has(Quirk::kInexactIntegerProducts) || IsExactInFloat64(x, axes))
    return Reduce(node, "ReduceProd", x);
  const bool keep_dims = node.attr<bool>("keep_dims");
  if (axes == nullptr) {
    Value* product = WrappingProduct(b, b.Reshape(x, Ints{-1}), 0);
    return b.Reshape(product, keep_dims ? b.Add(b.Mul(b.ShapeOf(x), 0), 1) : b.Vector({}));
  }
  const std::optional<Ints> known = ConstantInts(axes);
  if (!known) {
    axes = b.Op("Mod", {axes, b.Scalar(DType::kInt64, std::max<int64_t>(x->rank(), 1))});
    return ReduceInBranches(b, WrappingProduct, x, axes, keep_dims);
  }
  const Ints reduced = NormalizeAxes(*known, x->rank());
  for (const int64_t axis : reduced) x = WrappingProduct(b, x, axis);
  return keep_dims ? x : b.Squeeze(x, reduced);
}

// How many elements go into each result.
Value* CountOf(NodeContext& node) {
  Builder& b = node.builder();
  Value* shape = b.ShapeOf(node.input(0));
  Value* axes = AxesOf(node);
  // TFLite lets an axis repeat, and counts it once.
  if (axes != nullptr && !axes->dim(0).Is(1) && node.input(0)->has_rank()) {
    const int64_t rank = node.input(0)->rank();
    if (const std::optional<Ints> known = ConstantInts(axes)) {
      axes = b.Vector(NormalizeAxes(*known, rank));
    } else {
      Value* matches = b.Cast(AxisMatches(b, axes, rank), DType::kFloat32);
      shape = b.Where(b.Less(0, b.Reduce("ReduceSum", matches, {0}, false)), shape, 1);
      axes = nullptr;
    }
  }
  return b.Op("ReduceProd", {axes != nullptr ? b.Gather(shape, axes) : shape}, {{"keepdims", 0}});
}

Value* Mean(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input(0);
  Value* count = CountOf(node);
  if (IsFloat(x->dtype()) && ConstantScalar(count) > 0) return Reduce(node, "ReduceMean", x);
  // Sums and divides, as the mean of an empty axis must be NaN and ReduceMean gives 0. The sum uses
  // a wide type so that it does not overflow.
  DType wide = IsFloat(x->dtype()) ? DType::kFloat32 : DType::kInt64;
  if (x->dtype() == DType::kFloat64 || x->dtype() == DType::kUInt64) wide = x->dtype();
  if (!IsFloat(wide)) count = b.Max(count, 1);
  return b.Cast(b.Div(Reduce(node, "ReduceSum", b.Cast(x, wide)), b.Cast(count, wide)), x->dtype());
}

// ReduceMax in float64, for integers that it holds exactly. An empty axis gives `lowest`.
Value* LargestAsFloat(NodeContext& node, Value* x, int64_t lowest, bool keep_dims) {
  Builder& b = node.builder();
  Value* largest =
      ReduceAlong(node, "ReduceMax", b.Cast(x, DType::kFloat64), AxesOf(node), keep_dims);
  return b.Int64(b.Max(largest, lowest));
}

// An exact integer maximum, from float64 reductions. 64-bit values are compared in two halves.
Value* LargestInteger(NodeContext& node, Value* x) {
  Builder& b = node.builder();
  const bool keep_dims = node.attr<bool>("keep_dims");
  const DType dtype = x->dtype();
  if (SizeOf(dtype) < 8) {
    const int64_t lowest = IsSigned(dtype) ? int64_t{-1} << (8 * SizeOf(dtype) - 1) : 0;
    return b.Cast(LargestAsFloat(node, x, lowest, keep_dims), dtype);
  }
  constexpr int64_t kHalf = int64_t{1} << 32;
  x = ToOrderable(b, x);
  Value* low = b.Op("Mod", {x, b.Scalar(DType::kInt64, kHalf)});
  Value* high = b.Div(b.Sub(x, low), kHalf);
  const auto top_half = [&](bool keep) { return LargestAsFloat(node, high, -kHalf / 2, keep); };
  Value* top = top_half(true);
  Value* rest = LargestAsFloat(node, b.Where(b.Equal(high, top), low, 0), 0, keep_dims);
  return FromOrderable(b, b.Add(b.Mul(keep_dims ? top : top_half(false), kHalf), rest), dtype);
}

Value* Extreme(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input(0);
  const bool folds = x->constant() != nullptr && node.input(1)->constant() != nullptr &&
                     x->dtype() != DType::kUInt64;
  const bool is_narrow = HoldsExactly(DType::kInt32, x->dtype()) || HoldsOnlySizes(x);
  if (!IsInteger(x->dtype()) || !node.target().Has(Quirk::kInexactIntegerExtremes) ||
      ((folds || is_narrow) && ConstantScalar(CountOf(node)) > 0)) {
    return Reduce(node, "Reduce" + node.op(), x);
  }
  // Flipping all the bits reverses the order.
  return node.op() == "Max" ? LargestInteger(node, x)
                            : b.Sub(-1, LargestInteger(node, b.Sub(-1, x)));
}

// Counts the true flags. Unlike ReduceMax or ReduceMin, that is right for an empty axis too.
Value* Any(NodeContext& node, Value* flags) {
  Builder& b = node.builder();
  return b.Less(0, Reduce(node, "ReduceSum", b.Cast(flags, DType::kFloat32)));
}

Value* All(NodeContext& node) {
  return node.builder().Not(Any(node, node.builder().Not(node.input(0))));
}

// The smallest value that TensorFlow does not flush to 0. It flushes subnormals, except in float16.
double SmallestKept(DType dtype) {
  if (dtype == DType::kFloat16) return 0x1p-25;
  return dtype == DType::kFloat64 ? 0x1p-1022 : 0x1p-126;
}

Value* EuclideanNorm(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = InWorkingPrecision(b, node.input(0));
  Value* squares = b.Mul(x, x);
  // Zeroes the squares that underflow in TensorFlow, as the root would make them visible.
  if (IsFloat(x->dtype())) {
    Value* is_kept = b.Op("Not", {b.Less(squares, SmallestKept(node.output_dtype()))});
    squares = b.Mul(squares, b.Cast(is_kept, x->dtype()));
  }
  Value* sum = Reduce(node, "ReduceSum", squares);
  if (!IsFloat(x->dtype())) sum = b.Cast(sum, DType::kFloat64);
  return b.Cast(b.Op("Sqrt", {sum}), node.output_dtype());
}

}  // namespace

Value* SumOfLastAxis(NodeContext& node, Value* x) {
  return ReduceAlong(node, "ReduceSum", x, node.builder().Vector({-1}), false);
}

void RegisterReductions(Registry& registry) {
  registry.Add("Sum", Sum);
  registry.Add("Prod", Prod);
  registry.Add({"Max", "Min"}, Extreme);
  registry.Add("Mean", Mean);
  registry.Add("Any", [](NodeContext& node) { return Any(node, node.input(0)); });
  registry.Add("All", All);
  registry.Add("EuclideanNorm", EuclideanNorm);
}

}  // namespace tf2onnx
