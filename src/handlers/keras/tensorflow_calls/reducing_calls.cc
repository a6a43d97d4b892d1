// Reductions, running totals and sorting.

#include "handlers/keras/functions/ordering.h"
#include "handlers/keras/functions/reductions.h"
#include "handlers/keras/normalizations.h"
#include "handlers/keras/tensorflow_calls/arguments.h"

namespace tf2onnx::functions {
namespace {

bool KeepsAxes(LayerCall& call) { return Named(call, "keepdims", "keep_dims").flag(); }

Reducer ReducerOf(LayerCall& call, const Value* x) {
  return {call, AxesOrAll(Named(call, "axis", "reduction_indices"), x), KeepsAxes(call)};
}

void AddPlainReduction(Registry& registry, const OpNames& ops, const char* twin) {
  AddCall(registry, ops, [twin](LayerCall& call, Value* x) { return ReducerOf(call, x)(twin, x); });
}

Value* NormCall(LayerCall& call, Value* x, bool keep) {
  const Argument order = Named(call, "ord");
  const Argument axis = Named(call, "axis");
  // Without an axis it takes the elements as one vector.
  if (axis.is_none() && order.is_number())
    return Reducer{call, Iota(0, x->rank()), keep}.VectorNorm(x, order.number());
  return NormOver(call, x, order, axis.is_none() ? Iota(0, x->rank()) : axis.integers(), keep);
}

Value* ExtremePositionCall(LayerCall& call, Value* x) {
  return call.Tf(call.op().ends_with("max") ? "ArgMax" : "ArgMin",
                 {x, Int32Scalar(call, Named(call, "axis", "dimension"))}, {},
                 Named(call, "output_type").dtype(DType::kInt64));
}

Value* SortCall(LayerCall& call, Value* x) {
  call.Ignore({"stable"});
  const SortedElements sorted =
      SortAlong(call, x, NormalizeAxis(Named(call, "axis").integer(-1), x->rank()),
                Named(call, "direction").one_of({"ASCENDING", "DESCENDING"}) == "DESCENDING");
  return call.op() == "tf.sort" ? sorted.values : sorted.positions;
}

Values TopKCall(LayerCall& call, Value* x) {
  call.Ignore({"sorted"});
  const Values top = LargestElements(call, x, Int32Scalar(call, Named(call, "k"), 1));
  return {top[0], CastTo(call, top[1], Named(call, "index_type").dtype(DType::kInt32))};
}

}  // namespace

void RegisterReducingCalls(Registry& registry) {
  AddPlainReduction(registry, {"tf.math.reduce_all", "tf.compat.v1.math.reduce_all"}, "All");
  AddPlainReduction(registry, {"tf.math.reduce_any", "tf.compat.v1.math.reduce_any"}, "Any");
  AddPlainReduction(registry, "tf.math.reduce_euclidean_norm", "EuclideanNorm");
  AddPlainReduction(registry, {"tf.math.reduce_max", "tf.compat.v1.math.reduce_max"}, "Max");
  AddPlainReduction(registry, {"tf.math.reduce_mean", "tf.compat.v1.math.reduce_mean"}, "Mean");
  AddPlainReduction(registry, {"tf.math.reduce_min", "tf.compat.v1.math.reduce_min"}, "Min");
  AddPlainReduction(registry, {"tf.math.reduce_prod", "tf.compat.v1.math.reduce_prod"}, "Prod");
  AddPlainReduction(registry, {"tf.math.reduce_sum", "tf.compat.v1.math.reduce_sum"}, "Sum");
  AddCall(registry, "tf.math.reduce_logsumexp",
          [](LayerCall& call, Value* x) { return ReducerOf(call, x).LogSumExp(x); });
  AddCall(registry, "tf.math.reduce_variance",
          [](LayerCall& call, Value* x) { return ReducerOf(call, x).Variance(x); });
  AddCall(registry, "tf.math.reduce_std", [](LayerCall& call, Value* x) {
    return call.Tf("Sqrt", {ReducerOf(call, x).Variance(x)});
  });
  AddCall(registry, "tf.math.count_nonzero", [](LayerCall& call, Value* x) {
    return ReducerOf(call, x).CountNonzero(x, Named(call, "dtype").dtype(DType::kInt64));
  });
  AddCall(registry, {"tf.nn.moments", "tf.compat.v1.nn.moments"}, [](LayerCall& call, Value* x) {
    return Reducer{call, AxesOrAll(Named(call, "axes"), x), KeepsAxes(call)}.Moments(x);
  });
  AddCall(registry, {"tf.norm", "tf.compat.v1.norm"},
          [](LayerCall& call, Value* x) { return NormCall(call, x, KeepsAxes(call)); });
  registry.Limit({"tf.norm", "tf.compat.v1.norm"}, "for matrices, no ord of 2");
  AddCall(registry, "tf.math.l2_normalize", [](LayerCall& call, Value* x) {
    return WithUnitLength(call.builder(), x, AxesOrAll(Named(call, "axis", "dim"), x),
                          Named(call, "epsilon").number(1e-12));
  });
  AddCall(
      registry,
      {"tf.math.argmax", "tf.math.argmin", "tf.compat.v1.math.argmax", "tf.compat.v1.math.argmin"},
      ExtremePositionCall);
  AddCall(registry, {"tf.math.cumprod", "tf.math.cumsum"}, [](LayerCall& call, Value* x) {
    return call.Tf(call.op().ends_with("sum") ? "Cumsum" : "Cumprod",
                   {x, Int32Scalar(call, Named(call, "axis"))},
                   {{"exclusive", Named(call, "exclusive").flag()},
                    {"reverse", Named(call, "reverse").flag()}});
  });
  for (const auto& [op, twin] : std::initializer_list<std::pair<const char*, const char*>>{
           {"tf.math.unsorted_segment_max", "UnsortedSegmentMax"},
           {"tf.math.unsorted_segment_min", "UnsortedSegmentMin"},
           {"tf.math.unsorted_segment_sum", "UnsortedSegmentSum"}}) {
    AddCall(registry, op, [twin](LayerCall& call, Value* x) {
      return call.Tf(twin, {x, Named(call, "segment_ids").tensor(),
                            Int32Scalar(call, Named(call, "num_segments"))});
    });
  }
  AddCall(registry, {"tf.math.segment_mean", "tf.math.segment_sum"}, [](LayerCall& call, Value* x) {
    return call.Tf(call.op().ends_with("sum") ? "SegmentSum" : "SegmentMean",
                   {x, Named(call, "segment_ids").tensor()});
  });
  AddCall(registry, "tf.linalg.normalize", [](LayerCall& call, Value* x) {
    Value* norm = NormCall(call, x, true);
    return Values{call.builder().Div(x, norm), norm};
  });
  AddCall(registry, "tf.compat.v1.math.in_top_k", [](LayerCall& call, Value* x) {
    Value* targets = Named(call, "targets").tensor();
    return Predicate(call, "InTopKV2", {x, targets, InTypeOf(call, Named(call, "k"), targets)});
  });
  AddCall(registry, {"tf.argsort", "tf.sort"}, SortCall);
  AddCall(registry, "tf.math.top_k", TopKCall);
  registry.Limit("tf.math.top_k", "always sorted");
}

}  // namespace tf2onnx::functions
