#include "loader/onnx/microsoft_schemas.h"

#include <map>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "onnx/defs/schema.h"

namespace tf2onnx {
namespace {

struct MicrosoftOp {
  const char* name;
  // A letter of TypesByLetter() for each. Inputs with the same letter have the same type. "?" marks
  // an optional input, and "*" any number of them, whose types may differ.
  const char* inputs;
  // Each is NAME:KIND, with i, f and s for a number or a string, and I, F and S for a list of them.
  const char* attributes = "";
  int most_outputs = 1;
  bool has_window = false;
};

constexpr char kWindowAttributes[] = "auto_pad:s dilations:I kernel_shape:I pads:I strides:I";

// clang-format off
constexpr MicrosoftOp kMicrosoftOps[] = {
    {"Attention", "T T T? I? T? T? I?",
     "do_rotary:i mask_filter_value:f num_heads:i past_present_share_buffer:i qkv_hidden_sizes:I "
     "rotary_embedding_dim:i scale:f unidirectional:i", 2},
    {"BiasAdd", "T T T"},
    {"BiasGelu", "T T"},
    {"BiasSoftmax", "T T", "axis:i is_inner_broadcast:i"},
    {"BiasSplitGelu", "T T"},
    {"DequantizeLinear", "Q T Q?", "axis:i"},
    {"DynamicQuantizeLSTM", "F A A F? I? F? F? F? F A F A",
     "activation_alpha:F activation_beta:F activations:S clip:f direction:s hidden_size:i "
     "input_forget:i", 3},
    {"DynamicQuantizeMatMul", "F A F A? F?"},
    {"EmbedLayerNormalization", "I I? T T T? T T I? I?", "epsilon:f mask_index_type:i", 3},
    {"FastGelu", "T T?"},
    {"FusedConv", "T T T? T?", "activation:s activation_params:F group:i", 1, true},
    {"FusedGemm", "T T T?",
     "activation:s activation_alpha:f activation_beta:f activation_gamma:f alpha:f beta:f "
     "transA:i transB:i"},
    {"FusedMatMul", "T T", "alpha:f transA:i transB:i transBatchA:i transBatchB:i"},
    {"GatherBlockQuantized", "P N T P?", "bits:i block_size:i gather_axis:i quantize_axis:i"},
    {"Gelu", "T"},
    {"GemmFastGelu", "T T T?"},
    {"GridSample", "T T", "align_corners:i mode:s padding_mode:s"},
    {"GroupNorm", "T U U", "activation:i channels_last:i epsilon:f groups:i"},
    {"GroupQueryAttention", "T T? T? T? T? I I T? T? L? T? T? X? X? X? X? X?",
     "do_rotary:i kv_num_heads:i local_window_size:i num_heads:i rotary_interleaved:i scale:f "
     "smooth_softmax:i softcap:f causal:i k_quant_type:s qk_norm_epsilon:f qk_output:i "
     "sliding_window_cache:i v_quant_type:s", 4},
    {"MatMulBnb4", "T B T", "K:i N:i block_size:i quant_type:i training_mode:i transB:i"},
    {"MatMulIntegerToFloat", "A C T T A? C? T?"},
    {"MatMulNBits", "T B T X? I? T?",
     "K:i N:i accuracy_level:i bits:i block_size:i weight_prepacked:i"},
    {"MultiHeadAttention", "T T? T? T? I? T? T? T? I? I?",
     "mask_filter_value:f num_heads:i scale:f unidirectional:i", 4},
    {"NhwcConv", "T T T?", "group:i", 1, true},
    {"NhwcMaxPool", "A", "ceil_mode:i", 1, true},
    {"QAttention", "A C T T T I? A? C? T?",
     "do_rotary:i mask_filter_value:f num_heads:i past_present_share_buffer:i scale:f "
     "unidirectional:i", 2},
    {"QEmbedLayerNormalization", "I I? A A A? A A I? F F F? F F A A A? A A", "epsilon:f", 2},
    {"QGemm", "A F A C F C I? F? D?", "alpha:f transA:i transB:i"},
    {"QLinearAdd", "A F A? A F A? F A?"},
    {"QLinearAveragePool", "A F A? F A?", "ceil_mode:i channels_last:i count_include_pad:i", 1,
     true},
    {"QLinearConcat", "F A X*", "axis:i"},
    {"QLinearConv", "A F A C F C F D I?", "channels_last:i group:i", 1, true},
    {"QLinearConvTranspose", "A F A C F C F D I?", "group:i output_padding:I output_shape:I", 1,
     true},
    {"QLinearGlobalAveragePool", "A F A F A", "channels_last:i"},
    {"QLinearLeakyRelu", "A F A? F A?", "alpha:f"},
    {"QLinearMul", "A F A? A F A? F A?"},
    {"QLinearReduceMean", "A F A? F A?", "axes:I keepdims:i"},
    {"QLinearSigmoid", "A F A? F A?"},
    {"QLinearSoftmax", "A F A? F A", "axis:i opset:i"},
    {"QLinearWhere", "Z A F A A F A F A"},
    {"QuantizeLinear", "T T Q?", "axis:i"},
    {"QuickGelu", "T", "alpha:f"},
    {"Range", "X X X?"},
    {"RotaryEmbedding", "T L T T",
     "interleaved:i is_packed_batching:i num_heads:i rotary_embedding_dim:i scale:f"},
    {"SkipGroupNorm", "T U U T T?", "activation:i channels_last:i epsilon:f groups:i", 2},
    {"SkipLayerNormalization", "T T T T? T?", "epsilon:f", 4},
    {"SkipSimplifiedLayerNormalization", "T T T T?", "epsilon:f", 4},
    {"TransposeMatMul", "T T", "alpha:f transA:i transB:i"},
    {"Trilu", "X L?", "upper:i"},
};

// ONNX Runtime puts this one into ONNX's own domain.
constexpr MicrosoftOp kSimplifiedLayerNormalization = {
    "SimplifiedLayerNormalization", "T U", "axis:i epsilon:f stash_type:i", 2};
// clang-format on

std::map<char, std::vector<std::string>> TypesByLetter() {
  const std::vector<std::string> bytes = {"tensor(int8)", "tensor(uint8)"};
  return {
      {'A', bytes},
      {'B', {"tensor(uint8)"}},
      {'C', bytes},
      {'D', bytes},
      {'F', {"tensor(float)"}},
      {'I', {"tensor(int32)"}},
      {'L', {"tensor(int64)"}},
      {'N', {"tensor(int32)", "tensor(int64)"}},
      {'P', {"tensor(int4)", "tensor(uint4)", "tensor(uint8)"}},
      {'Q', {"tensor(int8)", "tensor(uint8)", "tensor(int16)", "tensor(uint16)", "tensor(int32)"}},
      {'T', onnx::OpSchema::all_float_types_ir4()},
      {'U', onnx::OpSchema::all_float_types_ir4()},
      {'X', onnx::OpSchema::all_tensor_types_ir4()},
      {'Z', {"tensor(bool)"}}};
}

onnx::OpSchema SchemaFrom(const MicrosoftOp& op) {
  using onnx::AttributeProto;
  using onnx::OpSchema;
  static const auto types = TypesByLetter();
  static const std::map<char, AttributeProto::AttributeType> kinds = {
      {'i', AttributeProto::INT},  {'f', AttributeProto::FLOAT},  {'s', AttributeProto::STRING},
      {'I', AttributeProto::INTS}, {'F', AttributeProto::FLOATS}, {'S', AttributeProto::STRINGS}};
  OpSchema schema;
  schema.SetName(op.name);
  for (const auto& [letter, allowed] : types)
    schema.TypeConstraint(std::string(1, letter), allowed, "");
  int index = 0;
  for (const std::string_view input : absl::StrSplit(op.inputs, ' ')) {
    const auto option = input.ends_with('?')   ? OpSchema::Optional
                        : input.ends_with('*') ? OpSchema::Variadic
                                               : OpSchema::Single;
    schema.Input(index, absl::StrCat("X", index), "", std::string(1, input[0]), option,
                 /*is_homogeneous=*/option != OpSchema::Variadic);
    ++index;
  }
  for (int i = 0; i < op.most_outputs; ++i)
    schema.Output(i, absl::StrCat("Y", i), "", "X", i == 0 ? OpSchema::Single : OpSchema::Optional);
  const std::string all = absl::StrCat(op.attributes, " ", op.has_window ? kWindowAttributes : "");
  for (const std::string_view attribute : absl::StrSplit(all, ' ', absl::SkipEmpty())) {
    schema.Attr(std::string(attribute.substr(0, attribute.find(':'))), "",
                kinds.at(attribute.back()), /*required=*/false);
  }
  schema.Finalize();
  return schema;
}

}  // namespace

const onnx::OpSchema* FindMicrosoftSchema(const std::string& op) {
  constexpr std::string_view kPrefix = "com.microsoft.";
  if (!op.starts_with(kPrefix) && op != kSimplifiedLayerNormalization.name) return nullptr;
  static const std::map<std::string, onnx::OpSchema> schemas = [&] {
    std::map<std::string, onnx::OpSchema> all;
    for (const MicrosoftOp& each : kMicrosoftOps)
      all.emplace(absl::StrCat(kPrefix, each.name), SchemaFrom(each));
    all.emplace(kSimplifiedLayerNormalization.name, SchemaFrom(kSimplifiedLayerNormalization));
    return all;
  }();
  const auto found = schemas.find(op);
  return found != schemas.end() ? &found->second : nullptr;
}

}  // namespace tf2onnx
