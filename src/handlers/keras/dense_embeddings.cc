// Embedding and ReversibleEmbedding. Neither casts its input to the layer's type.
#include "handlers/keras/dense.h"
#include "handlers/keras/dense_levels.h"
#include "onnx_ops/tensor_movement.h"

namespace tf2onnx {
namespace {

Value* EmbeddingIds(const LayerCall& call, Value* x, int64_t row_count) {
  Builder& b = call.builder();
  if (!IsNumberOrBool(x->dtype())) FailInvalid("it takes numbers, not ", ToString(x->type));
  Value* ids = x->dtype() == DType::kInt64 ? x : b.Cast(x, DType::kInt32);
  const bool clips = call.is_keras3() && !call.version().IsAtLeast(3, 3);
  return clips ? b.Clip(ids, 0, row_count - 1) : ids;
}

const LevelPacking& PackingOfTable(const LayerCall& call) {
  const std::string& mode = call.policy().quantization;
  if (mode != "int8" && mode != "int4")
    FailUnsupported("the quantization '", mode, "' is not supported; quantize to int8 or int4");
  return mode == "int8" ? kSignedBytes : kSignedNibbles;
}

// Only the rows that are looked up are widened, so the table stays as narrow as it is stored.
Value* LevelsOfRows(LayerCall& call, Value* ids, const Ints& shape) {
  Builder& b = call.builder();
  const LevelPacking& packing = PackingOfTable(call);
  Value* table = PackedLevels(call, "embeddings", shape, 1, packing);
  if (packing.per_byte == 1) return b.Cast(b.Gather(table, ids), DType::kFloat32);
  constexpr int kByteValues = 256;
  Ints pairs;
  for (int byte = 0; byte < kByteValues; ++byte)
    pairs.insert(pairs.end(), {packing.Level(byte, 0), packing.Level(byte, 1)});
  const Tensor& stored = *table->constant();
  Value* bytes = b.Gather(b.Constant(Reinterpreted(stored, DType::kUInt8, stored.shape())), ids);
  Value* levels = b.Gather(b.Constant(Tensor::FromInts(DType::kFloat32, {kByteValues, 2}, pairs)),
                           b.Cast(bytes, DType::kInt32));
  levels = b.Reshape(levels, b.Concat({b.ShapeOf(ids), b.Vector({2 * stored.shape()[1]})}));
  return b.Slice(levels, ids->rank(), 0, shape[1]);
}

Value* QuantizedRows(LayerCall& call, Value* ids, const Ints& shape) {
  Builder& b = call.builder();
  Value* levels = LevelsOfRows(call, ids, shape);
  if (!call.has_weight("embeddings_zero")) {
    Value* scales = QuantizationParameter(call, "embeddings_scale", Dims{shape[0]});
    return b.Div(levels, b.Gather(b.Unsqueeze(scales, {1}), ids));
  }
  Value* scales = QuantizationParameter(call, "embeddings_scale", Dims{shape[0], Dim()});
  Value* groups = GroupOfEachRow(call, "g_idx", shape[1], scales->dim(1).value());
  const auto for_each_level = [&](Value* table) {
    return b.Gather(b.Cast(b.Gather(table, ids), DType::kFloat32), groups, ids->rank());
  };
  Value* zeros = call.stored_weight("embeddings_zero", scales->dims());
  return b.Mul(b.Sub(levels, for_each_level(zeros)), for_each_level(scales));
}

Value* EmbeddedRows(LayerCall& call, Value* x, const Ints& shape) {
  Builder& b = call.builder();
  Value* ids = EmbeddingIds(call, x, shape[0]);
  Value* rows = call.policy().quantization.empty()
                    ? b.Gather(call.weight("embeddings", ToDims(shape)), ids)
                    : QuantizedRows(call, ids, shape);
  // In old files the layer's dtype is that of its input.
  return IsFloat(call.policy().compute) ? b.Cast(rows, call.policy().compute) : rows;
}

// The matrix of a quantized layer's reverse call.
DenseKernel ReverseKernel(LayerCall& call, const Ints& shape, bool is_tied) {
  Builder& b = call.builder();
  const std::string role = is_tied ? "embeddings" : "reverse_embeddings";
  const int64_t axis = is_tied ? 1 : 0;
  Value* levels = UnpackedLevels(call, role, is_tied ? shape : Ints{shape[1], shape[0]}, axis,
                                 PackingOfTable(call));
  DenseKernel kernel;
  if (call.has_weight(role + "_zero")) {
    kernel.values = DequantizedInGroups(call, levels, axis, role, "g_idx");
  } else {
    kernel.values = WidenedLevels(b, levels);
    kernel.divisor = QuantizationParameter(call, role + "_scale", Dims{shape[0]});
  }
  if (is_tied) kernel.values = b.Transpose(kernel.values, {1, 0});
  kernel.may_round_input = true;
  kernel.rounds_input_by_default =
      call.policy().quantization == "int8" || !call.version().IsAtLeast(3, 14);
  return kernel;
}

Value* ReverseLogits(LayerCall& call, Value* x, const Ints& shape) {
  Builder& b = call.builder();
  if (x->rank() == 0 || !Compatible(Dims{x->dim(-1)}, Dims{shape[1]}))
    FailInvalid("its input must end in ", shape[1], " features, but is ", ToString(x->type));
  const bool is_tied = call.setting("tie_weights").flag(true);
  const Argument reverse_dtype = call.setting("reverse_dtype");
  DType dtype = call.policy().compute;
  DenseKernel kernel;
  if (call.policy().quantization.empty()) {
    Value* table = is_tied ? call.stored_weight("embeddings", ToDims(shape))
                           : call.stored_weight("reverse_embeddings", Dims{shape[1], shape[0]});
    if (table == nullptr) FailInvalid("it lacks its embeddings");
    dtype =
        reverse_dtype.dtype(HoldsExactly(x->dtype(), table->dtype()) ? x->dtype() : table->dtype());
    kernel.values = b.Cast(is_tied ? b.Transpose(table, {1, 0}) : table, dtype);
  } else {
    if (call.version().IsAtLeast(3, 16)) {
      dtype = reverse_dtype.dtype(dtype);
      x = b.Cast(x, dtype);
    }
    kernel = ReverseKernel(call, shape, is_tied);
  }
  if (!IsFloat(dtype)) FailUnsupported("its logits must be floats, not ", NameOf(dtype));
  Value* logits = b.Cast(TimesMatrix(call, x, kernel), dtype);
  const Argument cap = call.setting("logit_soft_cap");
  if (cap.is_none()) return logits;
  return b.Mul(b.Op("Tanh", {b.Div(logits, cap.number())}), cap.number());
}

Value* EmbeddingLayer(LayerCall& call) {
  // The loader has made the mask, and the file has LoRA's factors merged into the table.
  call.Ignore({"input_length", "lora_alpha", "lora_rank", "mask_zero", "quantization_config"});
  Value* x = call.argument(0, "inputs").tensor();
  const Ints shape = {call.setting("input_dim").integer(), call.setting("output_dim").integer()};
  if (shape[0] < 1 || shape[1] < 1) FailInvalid("its table is empty");
  if (call.op() == "Embedding") return EmbeddedRows(call, x, shape);
  // Each direction has settings and weights that the other does not use.
  call.Ignore({"embeddings", "embeddings_scale", "embeddings_zero", "logit_soft_cap",
               "reverse_dtype", "reverse_embeddings", "reverse_embeddings_scale",
               "reverse_embeddings_zero", "tie_weights"});
  return call.argument(1, "reverse").flag() ? ReverseLogits(call, x, shape)
                                            : EmbeddedRows(call, x, shape);
}

}  // namespace

void RegisterKerasEmbeddings(Registry& registry) {
  AddLayer(registry, {"Embedding", "ReversibleEmbedding"}, EmbeddingLayer);
  registry.Limit({"Embedding", "ReversibleEmbedding"},
                 "LoRA and quantization only in .keras files");
}

}  // namespace tf2onnx
