#include "verify/input_domain.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "interface/input_types.h"
#include "ir/match.h"
#include "keras_ops/call_record.h"
#include "tf_ops/flow_ops.h"
#include "tf_ops/known_scalars.h"
#include "tf_ops/op_roles.h"
#include "tf_ops/variables.h"

namespace tf2onnx {
namespace {

const Tensor* ConstantAbove(const Value* value) {
  return value != nullptr
             ? Above(value, {"Identity", "Enter", "Switch", "Cast", "HASHTABLE_IMPORT"})->constant()
             : nullptr;
}

std::optional<int64_t> IntegerAbove(const Value* value) {
  const Tensor* tensor = ConstantAbove(value);
  if (tensor == nullptr || tensor->size() != 1 || !IsInteger(tensor->dtype())) return std::nullopt;
  return tensor->ToInts()[0];
}

// Whether elements of that input reach the node's results as they are.
bool HandsOn(const Use& use) {
  const std::string& op = use.node->op;
  if (use.node->dialect == Dialect::kOnnx) {
    return use.index == 0 && IsOneOf(op, {"Cast", "Expand", "Flatten", "Gather", "Identity",
                                          "Reshape", "Slice", "Squeeze", "Transpose", "Unsqueeze"});
  }
  if (use.node->dialect == Dialect::kTflite) {
    return use.index == 0 && IsOneOf(op, {"CAST", "EXPAND_DIMS", "GATHER", "RESHAPE", "SLICE",
                                          "SQUEEZE", "STRIDED_SLICE", "TRANSPOSE"});
  }
  if (use.node->dialect == Dialect::kKeras) {
    return IsOneOf(op, {"Concatenate", "ops.Concatenate", "ops.Stack", "tf.concat", "tf.stack"}) ||
           (use.index == 0 && IsOneOf(op, {"Cropping1D",
                                           "Dropout",
                                           "Flatten",
                                           "Identity",
                                           "Masking",
                                           "Permute",
                                           "RepeatVector",
                                           "Reshape",
                                           kStepsAsBatch,
                                           "ZeroPadding1D",
                                           "ops.Cast",
                                           "ops.ExpandDims",
                                           "ops.Flip",
                                           "ops.GetItem",
                                           "ops.Reshape",
                                           "ops.Split",
                                           "ops.Squeeze",
                                           "ops.Transpose",
                                           "tf.__operators__.getitem",
                                           "tf.cast",
                                           "tf.expand_dims",
                                           "tf.reshape",
                                           "tf.split",
                                           "tf.squeeze",
                                           "tf.transpose"}));
  }
  if (IsOneOf(op, {"ConcatV2", "Merge", "Pack", "Select", "SelectV2"}) ||
      op.starts_with("TensorArray") || op.starts_with("TensorList")) {
    return true;
  }
  if (op == "Split") return use.index == 1;
  return use.index == 0 &&
         (IsGate(*use.node) ||
          IsOneOf(op, {"BroadcastTo",   "Cast",         "EnsureShape", "Exit",
                       "ExpandDims",    "GatherNd",     "GatherV2",    "Identity",
                       "NextIteration", "Pad",          "Reshape",     "ReverseSequence",
                       "ReverseV2",     "Slice",        "SplitV",      "Squeeze",
                       "StopGradient",  "StridedSlice", "Tile",        "Transpose",
                       "Unique",        "Unpack"}));
}

bool IsUniformNoise(const Value* value) {
  const Node* node = Above(value, {"Add", "AddV2", "Mul"})->producer();
  return absl::StrContains(node->op, "RandomUniform");
}

// 1 for a dropout's probability to keep, and 0 for its rate.
std::optional<double> ValueWithoutDropout(const Value& value, int steps_left = 6) {
  for (const Use& use : value.uses()) {
    const Node& node = *use.node;
    if (node.defect || steps_left == 0) continue;
    if (node.inputs().size() == 2 && IsUniformNoise(node.input(1 - use.index))) {
      if (IsOneOf(node.op, {"Add", "AddV2"})) return 1;
      if (node.op.starts_with("Greater")) return use.index == 1 ? 0 : 1;
      if (node.op.starts_with("Less")) return use.index == 1 ? 1 : 0;
    }
    const bool is_complement =
        node.op == "Sub" && use.index == 1 && KnownScalar(node.input(0), {}) == 1;
    if (!is_complement && !HandsOn(use)) continue;
    for (const Value* output : node.outputs()) {
      if (const std::optional<double> below = ValueWithoutDropout(*output, steps_left - 1))
        return is_complement ? 1 - *below : *below;
    }
  }
  return std::nullopt;
}

class DomainFinder {
 public:
  explicit DomainFinder(const Lowered& lowered) : lowered_(lowered) {}

  void Visit(const Use& use) {
    const Node& node = *use.node;
    if (node.dialect == Dialect::kKeras) {
      if (use.index == 0) VisitLayer(node);
      return;
    }
    Limit(LimitAt(use));
    if (IsOneOf(node.op, {kFrozenLookup, "HASHTABLE_FIND"}) && use.index == 2)
      AddKeys(ConstantAbove(node.input(0)));
    if (IsOneOf(node.op, {"Equal", "NotEqual"}) && node.input(0)->dtype() == DType::kString)
      AddKeys(ConstantAbove(node.optional_input(1 - use.index)));
    domain.is_split = domain.is_split || node.op.starts_with("StringSplit");
    domain.is_numeral = domain.is_numeral || node.op == "StringToNumber";
  }

  InputDomain domain;

 private:
  void Limit(std::optional<int64_t> limit) {
    if (limit > 0) domain.limit = std::min(*limit, domain.limit.value_or(*limit));
  }

  void VisitLayer(const Node& node) {
    if (node.op != "Masking" && !node.op.ends_with("Embedding") &&
        !IsOneOf(node.op, {"CategoryEncoding", "ops.OneHot", "IntegerLookup", "StringLookup",
                           "TextVectorization"}))
      return;
    const CallRecord record = ToCallRecord(node.attributes);
    const auto setting = [&](const char* name) { return MemberOrNull(record.settings, name); };
    for (const char* count : {"input_dim", "num_tokens", "num_classes"}) {
      if (setting(count).is_number_integer()) Limit(setting(count).get<int64_t>());
    }
    if (setting("mask_zero") == true) domain.padding = 0;
    if (setting("mask_token").is_number()) domain.padding = setting("mask_token").get<double>();
    if (setting("mask_value").is_number()) {
      domain.padding = setting("mask_value").get<double>();
      domain.pads_rows = true;
    }
    const auto role = std::ranges::find(record.weight_roles, "vocabulary");
    const int64_t index = std::ssize(node.inputs()) - (record.weight_roles.end() - role);
    if (role == record.weight_roles.end() || index < 0) return;
    if (setting("invert") == true) {
      Limit(SizeOf(node.input(index), 0));
    } else {
      AddKeys(ConstantAbove(node.input(index)));
    }
    domain.is_split = domain.is_split || setting("split").is_string();
  }

  std::optional<int64_t> SizeOf(const Value* value, int64_t axis) const {
    const auto found = lowered_.types.find(value);
    const Shape shape = found != lowered_.types.end() && found->second.shape
                            ? found->second.shape
                            : DeclaredShape(*Above(value, {"Identity", "Enter", "Switch"}));
    if (shape && axis < 0) axis += std::ssize(*shape);
    if (!shape || axis < 0 || axis >= std::ssize(*shape) || !(*shape)[axis].is_static())
      return std::nullopt;
    return (*shape)[axis].value();
  }

  std::optional<int64_t> LimitAt(const Use& use) const {
    const Node& node = *use.node;
    if (node.op == "OneHot" && use.index == 0) return IntegerAbove(node.optional_input(1));
    if (node.op == "EMBEDDING_LOOKUP" && use.index == 0) return SizeOf(node.input(1), 0);
    if (node.op.ends_with("EmbedLayerNormalization") && use.index < 2) {
      // The tables of the words and of the segments.
      const Value* table = node.optional_input(use.index == 0 ? 2 : 4);
      return table != nullptr ? SizeOf(table, 0) : std::nullopt;
    }
    if (use.index != 1) return std::nullopt;
    if (node.op == "com.microsoft.GatherBlockQuantized") return SizeOf(node.input(0), 0);
    if (IsOneOf(node.op, {"GATHER", "Gather", "GatherV2"}))
      return SizeOf(
          node.input(0),
          IntegerAbove(node.optional_input(2)).value_or(node.attributes.GetOr<int64_t>("axis", 0)));
    if (node.op.starts_with("UnsortedSegment")) return IntegerAbove(node.optional_input(2));
    if (absl::StrContains(node.op, "SparseSoftmax") || node.op.starts_with("InTopK"))
      return SizeOf(node.input(0), -1);
    return std::nullopt;
  }

  void AddKeys(const Tensor* keys) {
    constexpr int64_t kMostKeys = 1000;
    if (keys == nullptr) return;
    const bool are_words = keys->dtype() == DType::kString;
    const Ints numbers = are_words ? Ints() : keys->ToInts();
    for (int64_t i = 0; i < keys->size(); i += 1 + keys->size() / kMostKeys) {
      if (are_words) {
        domain.words.push_back(keys->strings()[i]);
      } else {
        domain.keys.push_back(numbers[i]);
      }
    }
  }

  const Lowered& lowered_;
};

}  // namespace

InputDomain DomainOf(const Value& input, const Lowered& lowered) {
  DomainFinder finder(lowered);
  std::vector<const Value*> reached = {&input};
  ValueSet seen = {&input};
  bool is_mask = false;
  for (size_t i = 0; i < reached.size(); ++i) {
    for (const Use& use : reached[i]->uses()) {
      if (use.node->defect) continue;
      finder.Visit(use);
      for (const Value* output : use.node->outputs()) {
        // In an ONNX model, integers that are cast to floats or bools are taken for a mask.
        if (use.node->dialect == Dialect::kOnnx && !IsInteger(lowered.TypeOf(*output).dtype)) {
          is_mask = is_mask || (use.node->op == "Cast" && lowered.types.contains(output));
          continue;
        }
        // Text stays text through any op that cleans or splits it.
        const bool follows =
            input.dtype() == DType::kString
                ? output->dtype() == DType::kString && use.node->op != kFrozenLookup
                : HandsOn(use) && output->dtype() != DType::kBool;
        if (follows && seen.insert(output).second) reached.push_back(output);
      }
    }
  }
  const bool is_wide = input.dtype() == DType::kInt32 || input.dtype() == DType::kInt64;
  if (is_mask && is_wide && !finder.domain.limit) finder.domain.limit = 2;
  const Shape shape = DeclaredShape(input);
  if (IsFloat(input.dtype()) && (!shape || ElementCount(*shape).Is(1)))
    finder.domain.without_dropout = ValueWithoutDropout(input);
  return finder.domain;
}

}  // namespace tf2onnx
