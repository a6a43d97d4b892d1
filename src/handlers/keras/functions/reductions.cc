// Sums, extremes and statistics over axes.

#include "handlers/keras/functions/reductions.h"

#include "base/limits.h"
#include "handlers/keras/functions/decompositions.h"
#include "handlers/keras/functions/families.h"
#include "handlers/keras/functions/operands.h"
#include "handlers/keras/functions/promotion.h"
#include "handlers/keras/functions/shaping.h"
#include "handlers/keras/functions/unary.h"
#include "handlers/tensorflow_step.h"
#include "ir/match.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/formulas/elementary.h"
#include "onnx_ops/slice_bounds.h"

namespace tf2onnx::functions {
namespace {

Value* Extreme(LayerCall& call, const Reducer& reduce, Value* x) {
  Builder& b = call.builder();
  const bool is_max = call.op().ends_with("ax");
  Value* extreme = reduce(is_max ? "Max" : "Min", x);
  const Argument initial = call.setting("initial");
  if (initial.is_none()) return extreme;
  Value* number = AsNumber(b, extreme);
  return b.Cast(call.Tf(is_max ? "Maximum" : "Minimum", {number, InTypeOf(call, initial, number)}),
                x->dtype());
}

Value* ExtremeOfNumbers(LayerCall& call, const Reducer& reduce, Value* x) {
  const bool is_max = call.op() == "ops.Nanmax";
  Value* extreme =
      reduce(is_max ? "Max" : "Min", NanReplaced(call, x, is_max ? -kInfinity : kInfinity));
  if (!IsFloat(x->dtype())) return extreme;
  return call.builder().Where(reduce("All", NanMask(call, x)), kNaN, extreme);
}

// Leaves out the elements that `missing` marks.
Value* MeanOfRest(const Reducer& reduce, Value* x, Value* missing) {
  Builder& b = reduce.call.builder();
  return b.Div(reduce("Sum", b.Where(missing, 0, x)),
               reduce("Sum", b.Cast(b.Not(missing), x->dtype())));
}

Value* StatisticOfNumbers(LayerCall& call, const Reducer& reduce, Value* x) {
  Builder& b = call.builder();
  x = AsFloat(call, x);
  Value* missing = NanMask(call, x);
  if (call.op() == "ops.Nanmean") return MeanOfRest(reduce, x, missing);
  Value* centered = b.Sub(x, MeanOfRest(reduce.Keeping(), x, missing));
  Value* variance = MeanOfRest(reduce, b.Mul(centered, centered), missing);
  return call.op() == "ops.Nanvar" ? variance : b.Op("Sqrt", {variance});
}

Value* WeightedAverage(LayerCall& call, const Reducer& reduce, Value* x) {
  Builder& b = call.builder();
  const Argument given = call.argument(1, "weights");
  if (given.is_none()) return reduce("Mean", AsFloat(call, x));
  const Values operands = PromotedToFloat(call, {call.argument(0, "x"), given});
  Value* weights = operands[1];
  if (weights->rank() != x->rank()) {
    if (weights->rank() != 1 || reduce.axes.size() != 1) given.Reject("a vector for one axis");
    weights = Along(b, weights, reduce.axes[0], x->rank());
    weights = b.Unsqueeze(weights, Iota(0, x->rank() - weights->rank()));
  }
  return b.Div(reduce("Sum", b.Mul(operands[0], weights)), reduce("Sum", weights));
}

Values MeanAndVariance(LayerCall& call) {
  Builder& b = call.builder();
  Value* x = FirstOperand(call);
  call.Ignore({"synchronized"});
  Values moments =
      Reducer{call, AxesOrAll(call.setting("axes"), x), call.setting("keepdims").flag()}.Moments(
          InWorkingPrecision(b, x));
  const double largest = LargestFinite(DType::kFloat16);
  for (Value*& moment : moments) {
    if (moment->dtype() != x->dtype())
      moment = b.Cast(b.Clip(moment, -largest, largest), x->dtype());
  }
  return moments;
}

Value* RunningTotal(LayerCall& call) {
  Builder& b = call.builder();
  const bool is_sum = call.op().ends_with("sum");
  Value* x = FirstOperand(call);
  if (call.op().starts_with("ops.Nan") && IsFloat(x->dtype())) {
    x = NanReplaced(call, x, is_sum ? 0 : 1);
    if (!call.version().IsAtLeast(3, 16))
      x = b.Clip(x, -LargestFinite(x->dtype()), LargestFinite(x->dtype()));
  }
  x = AsNumber(b, CastTo(call, x, call.setting("dtype").dtype(x->dtype())));
  const auto [terms, axis] = AlongOrFlat(b, x, call.setting("axis"));
  return call.Tf(is_sum ? "Cumsum" : "Cumprod", {terms, b.Scalar(DType::kInt64, axis)});
}

// Each element but the last along the axis, and its successor.
Values Neighbours(Builder& b, Value* x, int64_t axis) {
  return {b.Slice(x, axis, 1, kToTheEnd), b.Slice(x, axis, 0, -1)};
}

Value* Differences(LayerCall& call) {
  Value* x = call.argument(0, "a").tensor();
  const int64_t axis = NormalizeAxis(call.setting("axis").integer(-1), x->rank());
  const int64_t order = call.setting("n").integer(1);
  if (order < 0 || order > kMostUnrolledSteps) call.setting("n").Reject("a small count");
  for (int64_t i = 0; i < order; ++i)
    x = call.Tf(x->dtype() == DType::kBool ? "NotEqual" : "Sub",
                Neighbours(call.builder(), x, axis));
  return x;
}

Value* Trapezoid(LayerCall& call) {
  Builder& b = call.builder();
  Value* y = AsFloat(call, call.argument(0, "y").tensor());
  const int64_t given_axis = call.setting("axis").integer(-1);
  const auto along_last = [&](Value* values) {
    const int64_t axis = NormalizeAxis(given_axis, values->rank());
    return Neighbours(b, b.Transpose(values, MovingLast(axis, values->rank())), values->rank() - 1);
  };
  Value* widths = b.Scalar(y->dtype(), call.setting("dx").number(1));
  if (const Argument points = call.setting("x"); !points.is_none())
    widths = call.Tf("Sub", along_last(InTypeOf(call, points, y)));
  Value* areas = b.Mul(b.Mul(call.Tf("AddV2", along_last(y)), 0.5), widths);
  return Reducer{call, {areas->rank() - 1}}("Sum", areas);
}

Value* SegmentTotals(LayerCall& call) {
  Builder& b = call.builder();
  Value* data = call.argument(0, "data").tensor();
  Value* ids = call.argument(1, "segment_ids").tensor();
  const Argument given = call.setting("num_segments");
  if (call.setting("sorted").flag()) return call.Tf(ClassOf(call), {data, ids});
  Value* count = nullptr;
  if (!given.is_none()) {
    count = b.Scalar(DType::kInt64, CountIn(given));
  } else if (call.op() != "ops.SegmentSum" && call.version().IsAtLeast(3, 15)) {
    count = b.Add(Reducer{call, Iota(0, ids->rank())}("Max", ids), 1);
  } else {
    count = SizeAlong(
        b, TensorFlowStep(call.node(), "Unique", {ids}, {}, {ids->dtype(), DType::kInt32})[0], 0);
  }
  return call.Tf("Unsorted" + ClassOf(call), {data, ids, count});
}

Value* SingularNorm(const LayerCall& call, const char* reduction, Value* x, const Ints& axes,
                    bool keep) {
  if (axes.size() != 2) FailInvalid("this norm takes two axes");
  Builder& b = call.builder();
  Value* values = SingularValues(call, MovedAxes(b, x, axes, {-2, -1}));
  Value* norm = Reducer{call, {values->rank() - 1}}(reduction, values);
  if (!keep) return norm;
  if (!call.is_keras3()) return b.Unsqueeze(norm, NormalizeAxes(axes, x->rank()));
  // Keras 3 adds them one by one, which puts negative axes elsewhere.
  for (const int64_t axis : axes) norm = b.Unsqueeze(norm, {NormalizeAxis(axis, norm->rank() + 1)});
  return norm;
}

Value* NormOp(LayerCall& call) {
  Value* x = AsFloat(call, FirstOperand(call));
  const Argument axis = call.setting("axis");
  return NormOver(call, x, call.setting("ord"),
                  axis.is_none() ? Iota(0, x->rank()) : axis.integers(),
                  call.setting("keepdims").flag());
}

}  // namespace

Value* Reducer::operator()(const std::string& op, Value* x) const {
  const bool is_logical = x->dtype() == DType::kBool && IsOneOf(op, {"Max", "Min"});
  const char* logical = op == "Max" ? "Any" : "All";
  return call.Tf(is_logical ? logical : op, {x, call.builder().Vector(axes)},
                 {{"keep_dims", keeps_axes}});
}

Value* Reducer::Variance(Value* x) const { return Moments(x)[1]; }

Values Reducer::Moments(Value* x) const {
  Builder& b = call.builder();
  Value* wide = InWorkingPrecision(b, x);
  Value* mean = Keeping()("Mean", wide);
  Value* variance = (*this)("Mean", call.Tf("SquaredDifference", {wide, mean}));
  return {b.Cast(Finish(mean), x->dtype()), b.Cast(variance, x->dtype())};
}

Value* Reducer::LogSumExp(Value* x) const {
  Builder& b = call.builder();
  Value* largest = Keeping()("Max", x);
  Value* shift = b.Where(Predicate(call, "IsFinite", {largest}), largest, 0);
  return b.Add(b.Op("Log", {(*this)("Sum", b.Op("Exp", {b.Sub(x, shift)}))}), Finish(shift));
}

Value* Reducer::CountNonzero(Value* x, DType dtype) const {
  Builder& b = call.builder();
  return CastTo(call, (*this)("Sum", b.Int64(CastTo(call, x, DType::kBool))), dtype);
}

Value* Reducer::VectorNorm(Value* x, double order) const {
  Builder& b = call.builder();
  if (order == 0) return CountNonzero(x, x->dtype());
  if (order == 2) return b.Op("Sqrt", {(*this)("Sum", b.Mul(x, x))});
  Value* sizes = b.Op("Abs", {x});
  if (std::isinf(order)) return (*this)(order > 0 ? "Max" : "Min", sizes);
  if (order == 1) return (*this)("Sum", sizes);
  return b.Binary("Pow", (*this)("Sum", b.Binary("Pow", sizes, order)), 1 / order);
}

Value* NormOver(const LayerCall& call, Value* x, const Argument& order, const Ints& axes,
                bool keep) {
  const Reducer reduce{call, NormalizeAxes(axes, x->rank()), keep};
  if (order.is_none() || order.is_text()) {
    if (order.one_of({"fro", "euclidean", "nuc"}) == "nuc")
      return SingularNorm(call, "Sum", x, axes, keep);
    return reduce.VectorNorm(x, 2);
  }
  const double power = order.number();
  if (reduce.axes.size() != 2) return reduce.VectorNorm(x, power);
  if (std::abs(power) == 2) return SingularNorm(call, power > 0 ? "Max" : "Min", x, axes, keep);
  if (std::abs(power) != 1 && !std::isinf(power))
    order.Reject("1, 2, infinite, 'fro' or 'nuc' for a matrix");
  const int64_t summed = NormalizeAxis(axes[std::isinf(power) ? 1 : 0], x->rank());
  Value* sums = Reducer{call, {summed}, true}.VectorNorm(x, 1);
  return reduce(power > 0 ? "Max" : "Min", sums);
}

void RegisterReductions(Registry& registry) {
  const auto add = [&](const OpNames& ops, Value* (*build)(LayerCall&, const Reducer&, Value*)) {
    AddLayer(registry, ops, [build](LayerCall& call) {
      Value* x = FirstOperand(call);
      return build(call,
                   {call, AxesOrAll(call.setting("axis"), x), call.setting("keepdims").flag()}, x);
    });
  };
  add({"ops.All", "ops.Any"}, [](LayerCall& call, const Reducer& reduce, Value* x) {
    return reduce(ClassOf(call), CastTo(call, x, DType::kBool));
  });
  add({"ops.Amax", "ops.Amin", "ops.Max", "ops.Min"}, Extreme);
  add("ops.Average", WeightedAverage);
  add("ops.CountNonzero", [](LayerCall&, const Reducer& reduce, Value* x) {
    return reduce.CountNonzero(x, DType::kInt32);
  });
  add("ops.Logsumexp", [](LayerCall& call, const Reducer& reduce, Value* x) {
    return reduce.LogSumExp(AsFloat(call, x));
  });
  add("ops.Mean", [](LayerCall& call, const Reducer& reduce, Value* x) {
    return reduce("Mean", AsFloat(call, x));
  });
  add({"ops.Nanmax", "ops.Nanmin"}, ExtremeOfNumbers);
  add({"ops.Nanmean", "ops.Nanstd", "ops.Nanvar"}, StatisticOfNumbers);
  add("ops.Nanprod", [](LayerCall& call, const Reducer& reduce, Value* x) {
    return reduce("Prod", AsAccumulator(call.builder(), NanReplaced(call, x, 1)));
  });
  add("ops.Nansum", [](LayerCall& call, const Reducer& reduce, Value* x) {
    return reduce("Sum", AsAccumulator(call.builder(), NanReplaced(call, x, 0)));
  });
  // Given any `dtype`, Keras keeps the input's.
  add("ops.Prod", [](LayerCall& call, const Reducer& reduce, Value* x) {
    return reduce("Prod", call.setting("dtype").is_none() ? AsAccumulator(call.builder(), x) : x);
  });
  add("ops.Ptp", [](LayerCall& call, const Reducer& reduce, Value* x) {
    return call.Tf("Sub", {reduce("Max", x), reduce("Min", x)});
  });
  add("ops.Std", [](LayerCall& call, const Reducer& reduce, Value* x) {
    return call.Tf("Sqrt", {reduce.Variance(AsFloat(call, x))});
  });
  add("ops.Sum", [](LayerCall& call, const Reducer& reduce, Value* x) {
    return reduce("Sum", AsAccumulator(call.builder(), x));
  });
  add("ops.Var", [](LayerCall& call, const Reducer& reduce, Value* x) {
    return reduce.Variance(AsFloat(call, x));
  });
  AddLayer(registry, {"ops.Cumprod", "ops.Cumsum", "ops.Nancumprod", "ops.Nancumsum"},
           RunningTotal);
  AddLayer(registry, "ops.Diff", Differences);
  AddLayer(registry, "ops.Moments", MeanAndVariance);
  AddLayer(registry, "ops.Norm", NormOp);
  AddLayer(registry, {"ops.SegmentMax", "ops.SegmentMin", "ops.SegmentProd", "ops.SegmentSum"},
           SegmentTotals);
  AddLayer(registry, "ops.Trapezoid", Trapezoid);
}

}  // namespace tf2onnx::functions
