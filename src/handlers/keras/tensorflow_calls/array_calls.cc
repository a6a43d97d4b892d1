// Shapes, slices and joins.

#include "handlers/keras/functions/fourier.h"
#include "handlers/keras/functions/indexing.h"
#include "handlers/keras/functions/joins_and_splits.h"
#include "handlers/keras/functions/shaping.h"
#include "handlers/keras/tensorflow_calls/arguments.h"
#include "handlers/tensorflow_step.h"

namespace tf2onnx::functions {
namespace {

Values ListedTensors(LayerCall& call) { return Alike(call, call.argument(0, "values").items()); }

void RequireCheckedIndices(LayerCall& call) {
  Named(call, "bad_indices_policy").one_of({"", "DEFAULT", "ERROR"});
}

Values SplitCall(LayerCall& call, Value* x) {
  const Argument parts = Named(call, "num_or_size_splits");
  const int64_t axis = Named(call, "axis").integer(0);
  call.Ignore({"num"});
  if (parts.is_integer()) return EqualParts(call, x, parts.integer(), axis);
  Value* sizes = IndexVector(call, parts);
  const int64_t count = FixedSize(sizes, 0);
  return TensorFlowStep(call.node(), "SplitV",
                        {x, sizes, call.builder().Scalar(DType::kInt32, axis)},
                        {{"num_split", count}}, ResultTypes(x, count));
}

Value* GatherCall(LayerCall& call, Value* x) {
  call.Ignore({"validate_indices"});
  const int64_t batch_axes = Named(call, "batch_dims").integer(0);
  return call.Tf(
      "GatherV2",
      {x, Named(call, "indices").tensor(), Int32Scalar(call, Named(call, "axis"), batch_axes)},
      {{"batch_dims", batch_axes}});
}

Value* GatherNdCall(LayerCall& call, Value* x) {
  Builder& b = call.builder();
  Value* indices = Named(call, "indices").tensor();
  RequireCheckedIndices(call);
  const int64_t batch_axes = Named(call, "batch_dims").integer(0);
  if (batch_axes < 0 || batch_axes >= indices->rank())
    Named(call, "batch_dims").Reject("a count of axes");
  if (batch_axes == 0) return call.Tf("GatherNd", {x, indices});
  // Each point gets its place in the batch as its first coordinates.
  const int64_t last = indices->rank() - 1;
  Value* column = b.Concat({b.Sizes(indices, Iota(0, last)), b.Vector({1})});
  Values coordinates;
  for (int64_t axis = 0; axis < batch_axes; ++axis)
    coordinates.push_back(
        b.Expand(b.Unsqueeze(b.Iota(b.Sizes(indices, {axis})), Iota(1, last - axis + 1)), column));
  coordinates.push_back(b.Int64(indices));
  return call.Tf("GatherNd", {x, b.Concat(coordinates, last)});
}

Value* StridedSliceCall(LayerCall& call, Value* x) {
  Value* begin = NamedVector(call, "begin");
  Attributes masks;
  for (const char* mask :
       {"begin_mask", "ellipsis_mask", "end_mask", "new_axis_mask", "shrink_axis_mask"})
    masks.Set(mask, Named(call, mask).integer(0));
  Value* strides = Named(call, "strides").is_none()
                       ? FilledLike(call.builder(), begin, DType::kInt64, 1)
                       : NamedVector(call, "strides");
  return call.Tf("StridedSlice", {x, begin, NamedVector(call, "end"), strides}, masks);
}

Value* WhereCall(LayerCall& call, Value* condition) {
  if (Named(call, "x").is_none()) return call.Tf("Where", {condition}, {}, DType::kInt64);
  const Values x = Alike(call, {Named(call, "x"), Named(call, "y")});
  return call.Tf(call.op() == "tf.where" ? "SelectV2" : "Select", {condition, x[0], x[1]}, {},
                 x[0]->dtype());
}

void AddShapeCalls(Registry& registry) {
  AddCall(registry,
          {"tf.convert_to_tensor", "tf.debugging.check_numerics", "tf.ensure_shape", "tf.identity",
           "tf.stop_gradient"},
          [](LayerCall& call, Value* x) {
            call.Ignore({"dtype", "dtype_hint", "message", "shape"});
            return x;
          });
  AddCall(registry, {"tf.shape", "tf.compat.v1.shape", "tf.size", "tf.compat.v1.size"},
          [](LayerCall& call, Value* x) {
            return call.Tf(ClassOf(call) == "shape" ? "Shape" : "Size", {x}, {},
                           Named(call, "out_type").dtype(DType::kInt32));
          });
  registry.Limit({"tf.debugging.check_numerics", "tf.ensure_shape"}, "the check is dropped");
  AddCall(registry, "tf.keras.backend.batch_flatten", [](LayerCall& call, Value* x) {
    return AsLayer(call, "Flatten", x, KerasJson::object());
  });
  AddCall(registry, "tf.reverse_sequence", [](LayerCall& call, Value* x) {
    return call.Tf("ReverseSequence", {x, Named(call, "seq_lengths").tensor()},
                   {{"batch_dim", Named(call, "batch_axis").integer(0)},
                    {"seq_dim", Named(call, "seq_axis").integer()}});
  });
  AddCall(registry, "tf.rank",
          [](LayerCall& call, Value* x) { return call.Tf("Rank", {x}, {}, DType::kInt32); });
  AddCall(registry, "tf.reshape", [](LayerCall& call, Value* x) {
    return call.Tf("Reshape", {x, NamedVector(call, "shape")});
  });
  AddCall(registry, {"tf.expand_dims", "tf.compat.v1.expand_dims"}, [](LayerCall& call, Value* x) {
    return call.Tf("ExpandDims", {x, Int32Scalar(call, Named(call, "axis", "dim"))});
  });
  AddCall(registry, {"tf.squeeze", "tf.compat.v1.squeeze"}, [](LayerCall& call, Value* x) {
    return call.Tf("Squeeze", {x},
                   {{"squeeze_dims", Named(call, "axis", "squeeze_dims").integers()}});
  });
  AddCall(registry, {"tf.transpose", "tf.compat.v1.transpose"}, [](LayerCall& call, Value* x) {
    call.Ignore({"conjugate"});
    return PermutedAxes(call.builder(), x, Named(call, "perm"));
  });
  AddCall(registry, "tf.broadcast_to", [](LayerCall& call, Value* x) {
    return call.Tf("BroadcastTo", {x, NamedVector(call, "shape")});
  });
  AddCall(registry, "tf.tile", [](LayerCall& call, Value* x) {
    return call.Tf("Tile", {x, NamedVector(call, "multiples")});
  });
  AddCall(registry, "tf.reverse", [](LayerCall& call, Value* x) {
    return call.Tf("ReverseV2", {x, NamedVector(call, "axis")});
  });
  AddCall(registry, "tf.roll", [](LayerCall& call, Value* x) {
    return call.Tf("Roll", {x, NamedVector(call, "shift"), NamedVector(call, "axis")});
  });
  AddCall(registry, "tf.repeat", [](LayerCall& call, Value* x) {
    const auto [elements, axis] = AlongOrFlat(call.builder(), x, Named(call, "axis"));
    return RepeatedElements(call, elements, Named(call, "repeats").tensor(), axis);
  });
  AddCall(registry, {"tf.pad", "tf.compat.v1.pad"}, [](LayerCall& call, Value* x) {
    return PaddedByMode(call, x, Named(call, "paddings").tensor(), Named(call, "mode"),
                        Named(call, "constant_values"));
  });
}

void AddIndexingCalls(Registry& registry) {
  AddCall(registry, "tf.__operators__.getitem", [](LayerCall& call, Value* x) {
    return Subscripted(call, x, Named(call, "slice_spec"));
  });
  AddCall(registry, "tf.slice", [](LayerCall& call, Value* x) {
    return call.Tf("Slice", {x, NamedVector(call, "begin"), NamedVector(call, "size")});
  });
  AddCall(registry, "tf.strided_slice", StridedSliceCall);
  AddCall(registry, {"tf.gather", "tf.compat.v1.gather"}, GatherCall);
  AddCall(registry, {"tf.gather_nd", "tf.compat.v1.gather_nd"}, GatherNdCall);
  AddCall(registry, {"tf.nn.embedding_lookup", "tf.compat.v1.nn.embedding_lookup"},
          [](LayerCall& call, Value* x) {
            call.Ignore({"partition_strategy", "validate_indices"});
            if (call.argument(0, "params").is_sequence() && x->constant() == nullptr)
              FailUnsupported("its table is split into parts");
            return call.Tf("Gather", {x, Named(call, "ids").tensor()});
          });
  AddCall(registry, {"tf.boolean_mask", "tf.compat.v1.boolean_mask"},
          [](LayerCall& call, Value* x) {
            return SelectedByMask(call, x, Named(call, "mask").tensor(),
                                  NormalizeAxis(Named(call, "axis").integer(0), x->rank()));
          });
  AddCall(registry, {"tf.where", "tf.compat.v1.where"}, WhereCall);
  AddCall(registry, "tf.scatter_nd", [](LayerCall& call, Value* indices) {
    RequireCheckedIndices(call);
    Value* updates = Named(call, "updates").tensor();
    return call.Tf("ScatterNd",
                   {call.builder().Int64(indices), updates, NamedVector(call, "shape")}, {},
                   updates->dtype());
  });
  AddLayer(registry, {"tf.tensor_scatter_nd_add", "tf.tensor_scatter_nd_update"},
           [](LayerCall& call) {
             RequireCheckedIndices(call);
             const Values x = Alike(call, {call.argument(0, "tensor"), Named(call, "updates")});
             return call.Tf(call.op().ends_with("add") ? "TensorScatterAdd" : "TensorScatterUpdate",
                            {x[0], Named(call, "indices").tensor(), x[1]});
           });
  AddCall(registry, "tf.signal.frame", [](LayerCall& call, Value* x) {
    if (Named(call, "pad_end").flag()) Named(call, "pad_end").Reject("false");
    call.Ignore({"pad_value"});
    Builder& b = call.builder();
    const int64_t axis = NormalizeAxis(Named(call, "axis").integer(-1), x->rank());
    Value* frames =
        SlidingFrames(call, MovedAxes(b, x, {axis}, {-1}), Named(call, "frame_length").integer(),
                      Named(call, "frame_step").integer());
    return MovedAxes(b, frames, {-2, -1}, {axis, axis + 1});
  });
  registry.Limit("tf.signal.frame", "no pad_end");
}

}  // namespace

void RegisterArrayCalls(Registry& registry) {
  AddShapeCalls(registry);
  AddIndexingCalls(registry);
  AddLayer(registry, "tf.concat", [](LayerCall& call) {
    return Concatenated(call, ListedTensors(call), Named(call, "axis").integer());
  });
  AddLayer(registry, "tf.stack", [](LayerCall& call) {
    return call.Tf("Pack", ListedTensors(call), {{"axis", Named(call, "axis").integer(0)}});
  });
  AddCall(registry, "tf.split", SplitCall);
  AddCall(registry, "tf.unstack", [](LayerCall& call, Value* x) {
    return Unstacked(call, x, Named(call, "num"), Named(call, "axis").integer(0));
  });
}

}  // namespace tf2onnx::functions
