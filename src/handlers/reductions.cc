// Ops that work along axes: reductions, running sums and picking the largest.
#include <algorithm>

#include "handlers/registry.h"
#include "ir/axes.h"
#include "ir/match.h"

namespace tf2onnx {
namespace {

// For a tensor of unknown rank, TensorFlow spells "all axes" as range(rank(x)).
bool IsAllAxesOf(const Value* axes, const Value* x) {
  const Node* range = MadeBy(axes, "Range");
  if (range == nullptr || ConstantScalar(range->input(0)) != 0 ||
      ConstantScalar(range->input(2)) != 1) {
    return false;
  }
  const Node* cast = MadeBy(range->input(1), "Cast");
  const Node* size = MadeBy(cast != nullptr ? cast->input(0) : nullptr, "Size");
  const Node* shape = MadeBy(size != nullptr ? size->input(0) : nullptr, "Shape");
  return shape != nullptr && shape->input(0) == x;
}

// The axes as a vector of int64, or null for all of them.
Value* AxesOf(NodeContext& node) {
  Builder& b = node.builder();
  const Value* x = node.input(0);
  if (IsAllAxesOf(node.input(1), x)) return nullptr;
  const std::optional<Ints> axes = ConstantInts(node.input(1));
  if (axes && x->has_rank()) return b.Vector(NormalizeAxes(*axes, x->rank()));
  return b.Reshape(b.Int64(node.input(1)), Ints{-1});
}

Value* Reduce(NodeContext& node, std::string_view op, Value* x) {
  Value* axes = AxesOf(node);
  if (axes != nullptr && axes->dim(0).Is(0)) return x;
  Attributes attributes = {{"keepdims", int64_t{node.attr<bool>("keep_dims")}}};
  if (axes != nullptr && !axes->dim(0).is_static()) attributes.Set("noop_with_empty_axes", 1);
  return node.builder().Op(op, {x, axes}, attributes);
}

auto Reduction(const char* op) {
  return [op](NodeContext& node) { return Reduce(node, op, node.input(0)); };
}

Value* Mean(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input(0);
  Value* axes = AxesOf(node);
  Value* sizes = axes != nullptr ? b.Gather(b.ShapeOf(x), axes) : b.ShapeOf(x);
  Value* count = b.Op("ReduceProd", {sizes}, {{"keepdims", 0}});
  if (IsFloat(x->dtype()) && ConstantScalar(count) > 0) return Reduce(node, "ReduceMean", x);
  // The mean of no values is NaN, where ReduceMean gives 0. Narrow types would overflow in the sum.
  DType wide = IsFloat(x->dtype()) ? DType::kFloat32 : DType::kInt64;
  if (x->dtype() == DType::kFloat64) wide = DType::kFloat64;
  return b.Cast(b.Div(Reduce(node, "ReduceSum", b.Cast(x, wide)), b.Cast(count, wide)), x->dtype());
}

// Counting is right for no values too, which the smallest or largest of them is not.
Value* Any(NodeContext& node, Value* flags) {
  Builder& b = node.builder();
  return b.Less(0, Reduce(node, "ReduceSum", b.Cast(flags, DType::kFloat32)));
}

Value* All(NodeContext& node) {
  return node.builder().Not(Any(node, node.builder().Not(node.input(0))));
}

Value* ArgExtreme(NodeContext& node) {
  Value* x = node.input(0);
  const int64_t axis = ResolveAxis(node.ConstantInt(1, "axis"), x);
  Value* index = node.builder().Op(node.op(), {x}, {{"axis", axis}, {"keepdims", 0}});
  return node.builder().Cast(index, node.output_dtype());
}

Value* Cumsum(NodeContext& node) {
  return node.builder().Op("CumSum", node.inputs(),
                           {{"exclusive", int64_t{node.attr<bool>("exclusive")}},
                            {"reverse", int64_t{node.attr<bool>("reverse")}}});
}

Values TopK(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input(0);
  Value* k = b.Reshape(b.Int64(node.input(1)), Ints{1});
  const Values top = b.MultiOp("TopK", {x, k}, {{"axis", ResolveAxis(-1, x)}}, 2);
  return {top[0], b.Cast(top[1], node.output_dtype(1))};
}

}  // namespace

void RegisterReductions(Registry& registry) {
  registry.Add("Sum", Reduction("ReduceSum"));
  registry.Add("Prod", Reduction("ReduceProd"));
  registry.Add("Max", Reduction("ReduceMax"));
  registry.Add("Min", Reduction("ReduceMin"));
  registry.Add("Mean", Mean);
  registry.Add("Any", [](NodeContext& node) { return Any(node, node.input(0)); });
  registry.Add("All", All);
  registry.Add({"ArgMax", "ArgMin"}, ArgExtreme);
  registry.Add("Cumsum", Cumsum);
  registry.Add("TopKV2", TopK);
}

}  // namespace tf2onnx
