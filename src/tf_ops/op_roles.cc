#include "tf_ops/op_roles.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "ir/match.h"
#include "tf_ops/flow_ops.h"

namespace tf2onnx {
namespace {

bool StartsWithAny(std::string_view op, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [op](auto prefix) { return op.starts_with(prefix); });
}

bool ContainsAny(std::string_view op, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [op](auto part) { return absl::StrContains(op, part); });
}

// Gradients are made of ordinary ops. TensorFlow marks them only by the scope it puts them in.
bool IsInGradientScope(std::string_view name) {
  const size_t last_slash = name.rfind('/');
  if (last_slash == std::string_view::npos || !absl::StrContains(name, "gradient")) return false;
  for (std::string_view scope : absl::StrSplit(name.substr(0, last_slash), '/')) {
    scope = scope.substr(0, scope.find_last_not_of("_0123456789") + 1);
    if (IsOneOf(scope, {"gradients", "gradient_tape"})) return true;
  }
  return false;
}

}  // namespace

bool IsPlaceholder(const Node& node) { return IsOneOf(node.op, {"Placeholder", "PlaceholderV2"}); }

bool IsBatchSource(const Node& node) {
  return StartsWithAny(node.op, {"IteratorGetNext", "MultiDeviceIteratorGetNext", "QueueDequeue",
                                 "Unstage", "DatasetToSingleElement"});
}

bool IsInputSource(const Node& node) { return IsPlaceholder(node) || IsBatchSource(node); }

bool IsRandomSource(const Node& node) {
  return ContainsAny(node.op,
                     {"RandomUniform", "RandomNormal", "RandomStandardNormal", "TruncatedNormal"});
}

bool DrawsAtRandom(const Node& node) {
  return ContainsAny(node.op, {"Random", "TruncatedNormal", "Multinomial", "Shuffle",
                               "SampleDistorted", "CandidateSampler"}) &&
         !ContainsAny(node.op, {"RandomGet", "Queue", "Dataset"});
}

bool ReadsOnlyShape(const Node& node) {
  return IsOneOf(node.op, {"Shape", "ShapeN", "Size", "Rank", "ZerosLike", "OnesLike"});
}

bool IsVariable(const Node& node) {
  return IsOneOf(node.op, {"Variable", "VariableV2", "VarHandleOp"});
}

bool SplitsCharacters(const Node& node) {
  if (node.defect) return false;
  if (node.op == "Substr") return node.attributes.GetOr<std::string>("unit", "BYTE") == "BYTE";
  if (node.op != "StringSplit") return false;
  const auto* delimiter = OriginOf(node.input(1))->producer()->attributes.GetIf<Tensor>("value");
  return delimiter != nullptr && delimiter->dtype() == DType::kString && delimiter->size() == 1 &&
         delimiter->strings()[0].empty();
}

bool IsOptimizerStep(const Node& node) {
  return StartsWithAny(absl::StripPrefix(node.op, "Resource"), {"Apply", "SparseApply"});
}

bool IsTrainingStep(const Node& node) {
  return IsOptimizerStep(node) || IsInGradientScope(node.name);
}

bool IsLoss(const Node& node) { return ContainsAny(node.op, {"CrossEntropy", "Loss", "InTopK"}); }

bool IsHousekeeping(const Node& node) {
  return node.output_count() == 0 ||
         StartsWithAny(node.op, {"Save", "Restore", "Sharded", "Assign", "CountUpTo", "QueueSize",
                                 "QueueIsClosed", "Reader", "SerializeIterator"}) ||
         IsOneOf(node.op, {"ScatterUpdate", "ScatterAdd", "ScatterSub", "ScatterNdUpdate"}) ||
         ContainsAny(node.op, {"Summary", "Initialized", "Dataset", "StringHandle"});
}

}  // namespace tf2onnx
