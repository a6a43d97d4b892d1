// Ops that reduce some axes to one value.
#include "handlers/reductions.h"

#include <algorithm>

#include "handlers/elementary.h"
#include "handlers/registry.h"
#include "ir/axes.h"
#include "ir/match.h"
#include "onnx_ops/control_flow.h"
#include "onnx_ops/counting.h"
#include "onnx_ops/symbolic_elements.h"

namespace tf2onnx {
namespace {

constexpr int64_t kLowestInt64 = std::numeric_limits<int64_t>::min();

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

// For opsets whose reductions take their axes as an attribute.
Value* ReduceInBranches(Builder& b, std::string_view op, Value* x, Value* axes, bool keep_dims) {
  const int64_t rank = x->rank();
  if (rank == 0) return x;
  Value* hits = b.Int64(b.Equal(b.Unsqueeze(b.Vector(Iota(0, rank)), {1}), axes));
  Value* is_reduced = b.Less(0, b.Reduce("ReduceSum", hits, {1}, false));
  for (int64_t axis = 0; axis < rank; ++axis) {
    const Branch reduce = [&](Builder& in) { return Values{in.Reduce(op, x, {axis}, true)}; };
    const Branch skip = [&](Builder& /*in*/) { return Values{x}; };
    x = BuildIf(b, b.Gather(is_reduced, b.Scalar(DType::kInt64, axis)), reduce, skip)[0];
  }
  if (keep_dims) return x;
  // Squeeze without axes would drop every size of 1, so it always gets one to drop.
  return b.Op("Squeeze", {b.Unsqueeze(x, {rank}), b.Concat({axes, b.Vector({rank})})});
}

// On an empty tensor, ONNX Runtime ignores negative axes, and reads no axes as all of them.
Value* ReduceAlong(NodeContext& node, std::string_view op, Value* x, Value* axes, bool keep_dims) {
  Builder& b = node.builder();
  const Attributes attributes = {{"keepdims", int64_t{keep_dims}}};
  if (axes == nullptr) return b.Op(op, {x}, attributes);
  const Dim count = axes->dim(0);
  if (count.Is(0)) return x;
  const std::optional<Ints> known = ConstantInts(axes);
  if (known && x->has_rank()) return b.Reduce(op, x, NormalizeAxes(*known, x->rank()), keep_dims);
  const bool takes_input = node.opset() >= (op == "ReduceSum" ? 13 : 18);
  if (known && (!takes_input || std::ranges::min(*known) >= 0)) {
    return b.Op(op, {x, axes}, attributes);
  }
  Value* rank = b.Op("Size", {b.ShapeOf(x)});
  axes = b.Op("Mod", {axes, b.Max(rank, 1)});
  Value* y = nullptr;
  if (!takes_input && x->has_rank()) {
    y = ReduceInBranches(b, op, x, axes, keep_dims);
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

auto Reduction(const char* op) {
  return [op](NodeContext& node) { return Reduce(node, op, node.input(0)); };
}

// How many elements go into each result.
Value* CountOf(NodeContext& node) {
  Builder& b = node.builder();
  Value* shape = b.ShapeOf(node.input(0));
  Value* axes = AxesOf(node);
  return b.Op("ReduceProd", {axes != nullptr ? b.Gather(shape, axes) : shape}, {{"keepdims", 0}});
}

Value* Mean(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input(0);
  Value* count = CountOf(node);
  if (IsFloat(x->dtype()) && ConstantScalar(count) > 0) return Reduce(node, "ReduceMean", x);
  // The mean of no values is NaN, where ReduceMean gives 0. Narrow types would overflow in the sum.
  DType wide = IsFloat(x->dtype()) ? DType::kFloat32 : DType::kInt64;
  if (x->dtype() == DType::kFloat64 || x->dtype() == DType::kUInt64) wide = x->dtype();
  if (!IsFloat(wide)) count = b.Max(count, 1);
  return b.Cast(b.Div(Reduce(node, "ReduceSum", b.Cast(x, wide)), b.Cast(count, wide)), x->dtype());
}

// Takes integers that float64 holds exactly. The largest of none is `lowest`.
Value* LargestAsFloat(NodeContext& node, Value* x, int64_t lowest, bool keep_dims) {
  Builder& b = node.builder();
  Value* largest =
      ReduceAlong(node, "ReduceMax", b.Cast(x, DType::kFloat64), AxesOf(node), keep_dims);
  return b.Int64(b.Max(largest, lowest));
}

// ONNX Runtime gives 0 for no integers, and misorders int64 whose low halves differ in bit 31.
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
  if (!IsInteger(x->dtype()) || ((folds || is_narrow) && ConstantScalar(CountOf(node)) > 0)) {
    return Reduce(node, "Reduce" + node.op(), x);
  }
  // Flipping all the bits reverses the order.
  return node.op() == "Max" ? LargestInteger(node, x)
                            : b.Sub(-1, LargestInteger(node, b.Sub(-1, x)));
}

// Counting is right for no values too, which the smallest or largest of them is not.
Value* Any(NodeContext& node, Value* flags) {
  Builder& b = node.builder();
  return b.Less(0, Reduce(node, "ReduceSum", b.Cast(flags, DType::kFloat32)));
}

Value* All(NodeContext& node) {
  return node.builder().Not(Any(node, node.builder().Not(node.input(0))));
}

Value* EuclideanNorm(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = InWorkingPrecision(b, node.input(0));
  Value* sum = Reduce(node, "ReduceSum", b.Mul(x, x));
  if (!IsFloat(x->dtype())) sum = b.Cast(sum, DType::kFloat64);
  return b.Cast(b.Op("Sqrt", {sum}), node.output_dtype());
}

}  // namespace

Value* SumOfLastAxis(NodeContext& node, Value* x) {
  return ReduceAlong(node, "ReduceSum", x, node.builder().Vector({-1}), false);
}

Value* ToOrderable(Builder& b, Value* x) {
  return x->dtype() == DType::kUInt64 ? b.Add(b.Int64(x), kLowestInt64) : x;
}

Value* FromOrderable(Builder& b, Value* x, DType original) {
  return original == DType::kUInt64 ? b.Cast(b.Add(x, kLowestInt64), original) : x;
}

void RegisterReductions(Registry& registry) {
  registry.Add("Sum", Reduction("ReduceSum"));
  registry.Add("Prod", Reduction("ReduceProd"));
  registry.Add({"Max", "Min"}, Extreme);
  registry.Add("Mean", Mean);
  registry.Add("Any", [](NodeContext& node) { return Any(node, node.input(0)); });
  registry.Add("All", All);
  registry.Add("EuclideanNorm", EuclideanNorm);
}

}  // namespace tf2onnx
