// Tensors made from sizes or bounds.

#include "handlers/keras/functions/generators.h"
#include "handlers/keras/functions/reductions.h"
#include "handlers/keras/tensorflow_calls/arguments.h"

namespace tf2onnx::functions {
namespace {

Value* OneHotCall(LayerCall& call, Value* x) {
  Builder& b = call.builder();
  const Argument on = Named(call, "on_value");
  const Argument off = Named(call, "off_value");
  const Argument& typed = on.is_none() ? off : on;
  const DType dtype =
      Named(call, "dtype").dtype(typed.is_none() ? DType::kFloat32 : typed.tensor()->dtype());
  const auto level = [&](const Argument& given, int fallback) {
    return CastTo(call, given.is_none() ? b.Scalar(DType::kInt32, fallback) : given.tensor(dtype),
                  dtype);
  };
  return call.Tf("OneHot",
                 {x, Int32Scalar(call, Named(call, "depth")), level(on, 1), level(off, 0)},
                 {{"axis", Named(call, "axis").integer(-1)}}, dtype);
}

Value* RangeCall(LayerCall& call, Value* start) {
  DType widest = start->dtype();
  for (const char* name : {"limit", "delta"}) {
    if (const Value* bound = Named(call, name).optional_tensor())
      widest = std::max(widest, bound->dtype());
  }
  const DType dtype = Named(call, "dtype").dtype(widest);
  const auto bound = [&](const Argument& given, int fallback) {
    return CastTo(call, given.is_none() ? Int32Scalar(call, given, fallback) : given.tensor(dtype),
                  dtype);
  };
  // Without a limit, it counts up to the first argument.
  Values bounds = {bound(call.argument(0, "start"), 0), bound(Named(call, "limit"), 0),
                   bound(Named(call, "delta"), 1)};
  if (Named(call, "limit").is_none()) std::swap(bounds[0], bounds[1]);
  return call.Tf("Range", bounds);
}

Value* SequenceMaskCall(LayerCall& call, Value* lengths) {
  Builder& b = call.builder();
  const Argument given = Named(call, "maxlen");
  Value* count = given.is_none()
                     ? b.Max(Reducer{call, Iota(0, lengths->rank())}("Max", b.Int64(lengths)), 0)
                     : b.Int64(given.tensor());
  return CastTo(call, b.Less(b.Iota(count), b.Unsqueeze(b.Int64(lengths), {lengths->rank()})),
                Named(call, "dtype").dtype(DType::kBool));
}

Value* EyeCall(LayerCall& call, Value* rows) {
  Builder& b = call.builder();
  const Argument columns = Named(call, "num_columns");
  Value* numbers =
      DiagonalNumbers(b, b.Int64(rows), b.Int64(columns.is_none() ? rows : columns.tensor()));
  Value* eye = CastTo(call, b.Equal(numbers, 0), Named(call, "dtype").dtype(DType::kFloat32));
  if (Named(call, "batch_shape").is_none()) return eye;
  return b.Expand(eye, b.Concat({NamedVector(call, "batch_shape"), b.Vector({1, 1})}));
}

Value* RandomCall(LayerCall& call) {
  Builder& b = call.builder();
  const DType dtype = Named(call, "dtype").dtype(DType::kFloat32);
  if (!IsFloat(dtype)) Named(call, "dtype").Reject("a float type");
  const bool is_normal = call.op() != "tf.random.uniform";
  const char* normal = call.op() == "tf.random.normal" ? "RandomStandardNormal" : "TruncatedNormal";
  Value* draws = call.Tf(is_normal ? normal : "RandomUniform",
                         {IndexVector(call, call.argument(0, "shape"))}, {}, dtype);
  const auto given = [&](const char* name, int fallback) {
    return Named(call, name).is_none() ? b.Scalar(dtype, fallback)
                                       : InTypeOf(call, Named(call, name), draws);
  };
  Value* offset = given(is_normal ? "mean" : "minval", 0);
  return b.Add(b.Mul(draws, is_normal ? given("stddev", 1) : b.Sub(given("maxval", 1), offset)),
               offset);
}

}  // namespace

void RegisterGeneratingCalls(Registry& registry) {
  AddCall(registry,
          {"tf.ones_like", "tf.zeros_like", "tf.compat.v1.ones_like", "tf.compat.v1.zeros_like"},
          [](LayerCall& call, Value* x) {
            call.Ignore({"optimize"});
            return FilledLike(call.builder(), x, Named(call, "dtype").dtype(x->dtype()),
                              ClassOf(call) == "ones_like" ? 1 : 0);
          });
  AddLayer(registry, {"tf.fill", "tf.ones", "tf.zeros"}, [](LayerCall& call) {
    Value* element =
        call.op() == "tf.fill"
            ? Named(call, "value").tensor()
            : CastTo(call, call.builder().Scalar(DType::kInt32, call.op() == "tf.ones" ? 1 : 0),
                     Named(call, "dtype").dtype(DType::kFloat32));
    return call.Tf("Fill", {IndexVector(call, call.argument(0, "shape")), element}, {},
                   element->dtype());
  });
  AddCall(registry, "tf.eye", EyeCall);
  AddLayer(registry, "tf.linspace", [](LayerCall& call) {
    Values x = Alike(call, {call.argument(0, "start"), Named(call, "stop")});
    if (x[0]->rank() + x[1]->rank() > 0 || !IsFloat(x[0]->dtype()))
      FailUnsupported("its ends must be scalar floats");
    call.Ignore({"axis"});
    return call.Tf("LinSpace", {x[0], x[1], Int32Scalar(call, Named(call, "num"))});
  });
  registry.Limit("tf.linspace", "between scalar floats");
  AddCall(registry, "tf.one_hot", OneHotCall);
  AddCall(registry, "tf.range", RangeCall);
  AddCall(registry, "tf.sequence_mask", SequenceMaskCall);
  AddLayer(registry, {"tf.random.normal", "tf.random.truncated_normal", "tf.random.uniform"},
           RandomCall);
  registry.Limit({"tf.random.normal", "tf.random.truncated_normal", "tf.random.uniform"},
                 "floats; the same distribution, but seeds are ignored");
}

}  // namespace tf2onnx::functions
