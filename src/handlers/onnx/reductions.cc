
#include "handlers/onnx/arguments.h"
#include "handlers/onnx/given_axes.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/formulas/elementary.h"
#include "onnx_ops/formulas/opaque_ops.h"
#include "onnx_ops/formulas/running_totals.h"

namespace tf2onnx {
namespace {

class Reducer {
 public:
  explicit Reducer(const NodeContext& node) : b_(node.builder()), keeps_(node.flag("keepdims")) {
    axes_ = IntsArgument(node, "axes", 1);
    if (axes_ != nullptr && LengthOf(axes_) > 0) return;
    axes_ = b_.Vector(Iota(0, node.flag("noop_with_empty_axes") ? 0 : node.input(0)->rank()));
  }

  Value* operator()(std::string_view op, Value* x) const { return Reduce(op, x, keeps_); }

  Value* Reduce(std::string_view op, Value* x, bool keeps) const {
    Value* result = nullptr;
    if (const std::optional<Ints> known = ConstantInts(axes_)) {
      result = b_.Reduce(op, x, NormalizeAxes(*known, x->rank()), keeps);
    } else {
      if (LengthOf(axes_) > x->rank()) FailInvalid("it has more axes than its input");
      const Type type = {x->dtype(), Dims(x->rank() - (keeps ? 0 : LengthOf(axes_)))};
      result = b_.Raw(op, {x, axes_}, {{"keepdims", int64_t{keeps}}}, {type})->output();
    }
    // Runtimes disagree on the maximum and the minimum of no elements.
    if (!ElementCount(x->dims()).Is(0) || !IsOneOf(op, {"ReduceMax", "ReduceMin"})) return result;
    return b_.Expand(NeutralOf(b_, op, x->dtype()), b_.ShapeOf(result));
  }

 private:
  Builder& b_;
  bool keeps_;
  Value* axes_;
};

// For the reductions that take a root or a logarithm.
Value* AsFloats(Builder& b, Value* x) {
  return IsFloat(x->dtype()) ? InWorkingPrecision(b, x) : b.Cast(x, DType::kFloat64);
}

Value* Reduce(NodeContext& node) {
  Builder& b = node.builder();
  const Reducer reduce(node);
  Value* x = node.input(0);
  const DType dtype = x->dtype();
  const std::string& op = node.op();
  if (op == "ReduceL1") return reduce("ReduceSum", b.Op("Abs", {x}));
  if (op == "ReduceSumSquare") return reduce("ReduceSum", b.Mul(x, x));
  if (!IsOneOf(op, {"ReduceL2", "ReduceLogSum", "ReduceLogSumExp"})) return reduce(op, x);
  x = AsFloats(b, x);
  if (op == "ReduceL2") return b.Cast(b.Op("Sqrt", {reduce("ReduceSum", b.Mul(x, x))}), dtype);
  if (op == "ReduceLogSum") return b.Cast(b.Op("Log", {reduce("ReduceSum", x)}), dtype);
  Value* largest = reduce.Reduce("ReduceMax", x, /*keeps=*/true);
  Value* shift = b.Where(b.Less(b.Op("Abs", {largest}), kInfinity), largest, 0);
  Value* sum = reduce("ReduceSum", b.Op("Exp", {b.Sub(x, shift)}));
  return b.Cast(b.Add(b.Op("Log", {sum}), reduce("ReduceSum", shift)), dtype);
}

Value* PlaceOfExtreme(Builder& b, std::string_view op, Value* x, int64_t axis, bool keeps) {
  return b.Op(op, {x}, {{"axis", axis}, {"keepdims", int64_t{keeps}}});
}

Value* ArgExtreme(NodeContext& node) {
  Builder& b = node.builder();
  const bool takes_last = node.flag("select_last_index");
  Value* x = takes_last ? Reversed(b, node.input(0), {node.axis()}) : node.input(0);
  Value* place = PlaceOfExtreme(b, node.op(), x, node.axis(), node.flag("keepdims"));
  return takes_last ? b.Sub(b.Sub(SizeAlong(b, x, node.axis()), 1), place) : place;
}

// Uses Log1p. The targets' own kernels round 1 + a small sum to 1, and so give exactly 0 for the
// likeliest class.
Value* LogSoftmax(Builder& b, Value* x) {
  const auto reduce = [&](std::string_view op, Value* y) {
    return b.Reduce(op, y, {x->rank() - 1}, /*keep_dims=*/true);
  };
  Value* wide = InWorkingPrecision(b, x);
  Value* shifted = b.Sub(wide, reduce("ReduceMax", wide));
  Value* ones = b.Cast(b.Equal(shifted, 0), wide->dtype());
  Value* rest = reduce("ReduceSum", b.Sub(b.Op("Exp", {shifted}), ones));
  Value* excess = b.Add(rest, b.Sub(reduce("ReduceSum", ones), 1));
  return b.Cast(b.Sub(shifted, OpaqueElementwise(b, "Log1p", {excess})), x->dtype());
}

Value* AlongLastAxis(Builder& b, std::string_view op, Value* x) {
  const int64_t last = x->rank() - 1;
  if (op == "LogSoftmax") return LogSoftmax(b, x);
  if (op != "Hardmax") return b.Op(op, {x}, {{"axis", last}});
  Value* place = PlaceOfExtreme(b, "ArgMax", x, last, /*keeps=*/true);
  return b.Refine(b.Cast(b.Equal(place, b.Iota(SizeAlong(b, x, last))), x->dtype()), x->dims());
}

Value* Softmax(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input(0);
  const int64_t axis = node.axis();
  // Until opset 13 it ran over all axes from `axis` on.
  if (SourceOpset(node) < 13 && axis < x->rank() - 1) {
    Value* shape = b.Concat({SizeBetween(b, x, 0, axis), SizeBetween(b, x, axis, x->rank())});
    return b.Reshape(AlongLastAxis(b, node.op(), b.Reshape(x, shape)), b.ShapeOf(x));
  }
  const Ints order = MovingLast(axis, x->rank());
  return b.Transpose(AlongLastAxis(b, node.op(), b.Transpose(x, order)), Inverse(order));
}

Values TopK(NodeContext& node) {
  Builder& b = node.builder();
  const Ints order = MovingLast(node.axis(), node.input(0)->rank());
  Value* k =
      node.has_attr("k") ? b.Scalar(DType::kInt64, node.attr<int64_t>("k")) : node.scalar_input(1);
  const auto ordered = [&](Value* x) {
    if (node.attr_or<int64_t>("largest", 1) != 0) return x;
    return IsFloat(x->dtype()) ? b.Op("Neg", {x}) : b.Sub(-1, x);
  };
  Value* x = ordered(b.Transpose(node.input(0), order));
  Dims dims = x->dims();
  const Dim count = k->constant() != nullptr ? Dim(k->constant()->ToInts()[0]) : Dim();
  if (count.is_static() &&
      (count.value() < 0 || (dims.back().is_static() && count.value() > dims.back().value()))) {
    FailInvalid("it can't take ", count.value(), " of ", ToString(node.input(0)->type));
  }
  dims.back() = count;
  const Values top = b.Raw("LargestOfRows", {x, b.Cast(k, DType::kInt32)}, {},
                           {{x->dtype(), dims}, {DType::kInt32, dims}})
                         ->outputs();
  return {b.Transpose(ordered(top[0]), Inverse(order)),
          b.Transpose(b.Int64(top[1]), Inverse(order))};
}

Value* CumSum(NodeContext& node) {
  Builder& b = node.builder();
  Value* axis = node.scalar_input(1);
  if (const auto known = ConstantInts(axis))
    axis = b.Scalar(DType::kInt64, NormalizeAxis(known->at(0), node.input(0)->rank()));
  return b.Op(
      "CumSum", {node.input(0), axis},
      {{"exclusive", int64_t{node.flag("exclusive")}}, {"reverse", int64_t{node.flag("reverse")}}});
}

Value* CumProd(NodeContext& node) {
  Builder& b = node.builder();
  Value* x = node.input(0);
  const Accumulation how = {.exclusive = node.flag("exclusive"), .reverse = node.flag("reverse")};
  return AlongGivenAxis(
      b, b.Int64(node.scalar_input(1)), x->rank(), Iota(0, x->rank()),
      [&](Builder& in, int64_t axis) { return RunningProduct(in, x, axis, how); });
}

}  // namespace

void RegisterOnnxReductions(Registry& registry) {
  registry.Add({"ReduceL1", "ReduceL2", "ReduceLogSum", "ReduceLogSumExp", "ReduceMax",
                "ReduceMean", "ReduceMin", "ReduceProd", "ReduceSum", "ReduceSumSquare"},
               Reduce);
  registry.LimitIn(Runtime::kLiteRt, {"ReduceL2", "ReduceLogSum", "ReduceLogSumExp"},
                   "only floats");
  registry.ComputeHalvesInFloat32("ReduceSumSquare");
  registry.Add({"ArgMax", "ArgMin"}, ArgExtreme);
  registry.Add({"Hardmax", "LogSoftmax", "Softmax"}, Softmax);
  registry.Add("TopK", TopK);
  registry.Add("CumSum", CumSum);
  registry.Add("CumProd", CumProd);
}

}  // namespace tf2onnx
