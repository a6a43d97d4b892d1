#include "onnx_ops/op_traits.h"

#include "absl/container/flat_hash_set.h"
#include "ir/match.h"
#include "ir/regions.h"

namespace tf2onnx {

bool IsElementwise(std::string_view op) {
  // clang-format off
  static const absl::flat_hash_set<std::string_view> ops = {
      "Abs", "Acos", "Acosh", "Add", "And", "Asin", "Asinh", "Atan", "Atanh", "Cast", "Ceil",
      "Clip", "Cos", "Cosh", "Div", "Elu", "Erf", "Exp", "Floor", "Gelu", "HardSigmoid",
      "HardSwish", "Identity", "LeakyRelu", "Log", "Max", "Min", "Mod", "Mul", "Neg", "Not", "Or",
      "Pow", "PRelu", "Reciprocal", "Relu", "Round", "Selu", "Sigmoid", "Sign", "Sin", "Sinh",
      "Softplus", "Softsign", "Sqrt", "Sub", "Tan", "Tanh", "Where", "Xor"};
  // clang-format on
  return ops.contains(op) || IsPredicate(op);
}

bool IsPredicate(std::string_view op) {
  return IsOneOf(op,
                 {"Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual", "IsInf", "IsNaN"});
}

bool IsReduction(std::string_view op) { return op.starts_with("Reduce"); }

bool IsReshaping(std::string_view op) {
  return IsOneOf(op, {"Reshape", "Squeeze", "Unsqueeze", "Flatten"});
}

bool MovesElements(std::string_view op) { return IsReshaping(op) || op == "Transpose"; }

bool IsMlOp(std::string_view op) { return op == "LabelEncoder"; }

std::string CustomOpName(std::string_view domain, std::string_view op) {
  return absl::StrCat(":", domain, ":", op);
}

std::optional<std::pair<std::string_view, std::string_view>> SplitCustomOp(std::string_view name) {
  if (!name.starts_with(':')) return std::nullopt;
  const size_t colon = name.rfind(':');
  return std::pair(name.substr(1, colon - 1), name.substr(colon + 1));
}

bool IsRandom(std::string_view op) {
  // An op that is spelled for an export has a prefix; see tf_ops/target_ops.h.
  if (op.starts_with("tf.")) op.remove_prefix(3);
  return op.starts_with("Random") || IsOneOf(op, {"Multinomial", "Bernoulli"});
}

void RequireKnownOps(const Graph& graph) {
  // With the elementwise ops, these are all that handlers and the optimizer may build. Passes and
  // legalizers must be right for each, so check them before you add one.
  // clang-format off
  static const absl::flat_hash_set<std::string_view> ops = {
      "ArgMax", "ArgMin", "AveragePool", "BatchNormalization", "BitwiseAnd", "BitwiseNot",
      "BitwiseOr", "BitwiseXor", "Compress", "Concat", "Constant", "Conv", "ConvTranspose", "CumSum",
      "DFT", "DepthToSpace", "Det", "Einsum", "Expand", "Flatten", "GRU", "Gather", "GatherElements",
      "GatherND", "Gemm", "GlobalAveragePool", "GridSample", "If", "LRN", "LSTM", "LabelEncoder",
      "LayerNormalization", "LogSoftmax", "Loop", "MatMul", "MatMulInteger", "MaxPool", "Multinomial",
      "NonMaxSuppression", "NonZero", "Pad", "RNN", "RandomNormal", "RandomNormalLike",
      "RandomUniform", "RandomUniformLike", "Range", "ReduceMax", "ReduceMean", "ReduceMin",
      "ReduceProd", "ReduceSum", "RegexFullMatch", "Reshape", "Resize", "ReverseSequence",
      "ScatterElements", "ScatterND", "Shape", "Size", "Slice", "Softmax", "SpaceToDepth", "Split",
      "Squeeze", "StringConcat", "StringNormalizer", "StringSplit", "Tile", "TopK", "Transpose",
      "Unique", "Unsqueeze",
      // Only fusions build these.
      "Attention", "GroupNormalization", "InstanceNormalization", "RMSNormalization",
      "RotaryEmbedding",
      // Our own, from quantization.h.
      "Dequantize", "Quantize",
      // Our own, from lists.h.
      "ListConcat", "ListElementShape", "ListFromTensor", "ListGather", "ListGet", "ListLength",
      "ListPush", "ListReserve", "ListResize", "ListSet"};
  // clang-format on
  for (const Node& node : graph.nodes()) {
    if (node.dialect == Dialect::kOwn && node.IsUsed() && !ops.contains(node.op) &&
        !IsElementwise(node.op) && !SplitCustomOp(node.op)) {
      FailInternal(node.name, ": ", node.op, " is not among the IR's ops in onnx_ops/op_traits.cc");
    }
    for (const Graph* region : RegionsOf(node)) RequireKnownOps(*region);
  }
}

}  // namespace tf2onnx
