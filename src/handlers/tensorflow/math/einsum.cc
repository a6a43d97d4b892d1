#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "handlers/registry.h"
#include "ir/axes.h"
#include "onnx_ops/einsum_labels.h"
#include "onnx_ops/formulas/contractions.h"

namespace tf2onnx {
namespace {

// TensorFlow takes any character as a label, and ONNX only small letters.
std::string WithPlainLabels(const std::string& equation) {
  std::string labels;
  std::string plain;
  for (const char c : equation) {
    if (absl::ascii_isspace(c)) continue;
    if (c == '.' || c == ',' || c == '-' || c == '>') {
      plain += c;
      continue;
    }
    if (labels.find(c) == std::string::npos) labels += c;
    if (labels.size() > 26) FailUnsupported("its equation has more than 26 labels");
    plain += static_cast<char>('a' + labels.find(c));
  }
  return plain;
}

// Empty if a rank is unknown or a term repeats a label. Only ONNX's Einsum handles those.
std::vector<Labelled> LabelledInputs(const NodeContext& node, std::string_view terms) {
  std::vector<Labelled> inputs;
  for (const std::string_view term : absl::StrSplit(terms, ',')) {
    const std::optional<Labelled> input = WithLabels(node.input(std::ssize(inputs)), term);
    if (!input) return {};
    inputs.push_back(*input);
  }
  return inputs;
}

// ONNX infers a wrong shape where ellipses broadcast, and ONNX Runtime crashes on some empty
// inputs.
bool SuitsOnnxEinsum(const Labelled& left, const Labelled& right) {
  const auto is_empty = [](const Labelled& input) {
    return std::ranges::any_of(input.value->dims(), [](const Dim& dim) { return dim.Is(0); });
  };
  const auto ellipsis = [](const Labelled& input) {
    return input.DimsOf(Iota(-input.EllipsisRank(), 0));
  };
  return SameDims(ellipsis(left), ellipsis(right)) && !is_empty(left) && !is_empty(right);
}

Value* Einsum(NodeContext& node) {
  Builder& b = node.builder();
  const std::string equation = WithPlainLabels(node.attr<std::string>("equation"));
  const std::vector<std::string_view> sides = absl::StrSplit(equation, "->");
  if (sides.size() != 2) FailInvalid("its equation must have one '->'");
  if (node.input_count() > 2 || std::ranges::count(sides[0], ',') + 1 != node.input_count()) {
    FailInvalid("it needs one or two inputs, and a term for each");
  }
  if (RepeatsALabel(sides[1])) FailUnsupported("a label that the result repeats is not supported");
  const std::vector<Labelled> inputs = LabelledInputs(node, sides[0]);
  if (inputs.empty() || (node.opset() >= 12 && SuitsOnnxEinsum(inputs.front(), inputs.back()))) {
    return b.Op("Einsum", node.inputs(), {{"equation", equation}});
  }
  const Ints result =
      LabelsOf(sides[1], std::max(inputs.front().EllipsisRank(), inputs.back().EllipsisRank()));
  const Labelled y = inputs.size() == 1 ? SummedTo(b, inputs[0], result)
                                        : Contracted(b, inputs[0], inputs[1], result);
  return y.InOrder(b, result);
}

}  // namespace

void RegisterEinsum(Registry& registry) {
  registry.Add("Einsum", Einsum);
  registry.Limit("Einsum", "at most 26 labels, none repeated in the result");
}

}  // namespace tf2onnx
