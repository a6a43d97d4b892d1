#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "handlers/matrix_products.h"
#include "handlers/registry.h"
#include "ir/axes.h"

namespace tf2onnx {
namespace {

constexpr std::string_view kEllipsis = "...";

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

bool RepeatsALabel(std::string_view term) {
  return std::ranges::any_of(term,
                             [&](char c) { return c != '.' && term.find(c) != term.rfind(c); });
}

int64_t LetterCount(std::string_view term) {
  return std::ssize(term) - std::ranges::count(term, '.');
}

// One for each axis. Those of the ellipsis are negative, and count from its end as they broadcast.
Ints LabelsOf(std::string_view term, int64_t ellipsis_rank) {
  const std::pair<std::string_view, std::string_view> sides = absl::StrSplit(term, kEllipsis);
  Ints labels(sides.first.begin(), sides.first.end());
  for (int64_t label = -ellipsis_rank; label < 0; ++label) labels.push_back(label);
  labels.insert(labels.end(), sides.second.begin(), sides.second.end());
  return labels;
}

Ints Joined(std::initializer_list<Ints> parts) {
  Ints all;
  for (const Ints& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

Ints Common(Ints labels, const Ints& others) {
  std::erase_if(labels, [&](int64_t label) { return !Contains(others, label); });
  return labels;
}

Ints Without(Ints labels, const Ints& others) {
  std::erase_if(labels, [&](int64_t label) { return Contains(others, label); });
  return labels;
}

struct Labelled {
  Value* value;
  Ints labels;

  Ints AxesOf(const Ints& wanted) const {
    Ints axes;
    for (const int64_t label : wanted) {
      if (!Contains(labels, label)) FailInvalid("its result has a label that no input has");
      axes.push_back(std::ranges::find(labels, label) - labels.begin());
    }
    return axes;
  }
  Labelled SummedTo(Builder& b, const Ints& kept) const {
    return {b.Reduce("ReduceSum", value, AxesOf(Without(labels, kept)), false),
            Common(labels, kept)};
  }
  Value* InOrder(Builder& b, const Ints& order) const {
    return order.empty() ? value : b.Transpose(value, AxesOf(order));
  }
  Value* Sizes(Builder& b, const Ints& wanted) const { return b.Sizes(value, AxesOf(wanted)); }
  Value* AsMatrices(Builder& b, const Ints& batch, const Ints& rows, const Ints& columns) const {
    Values sizes = {Sizes(b, batch), b.Vector({1}), b.Vector({1})};
    for (const int64_t label : rows) sizes[1] = b.Mul(sizes[1], Sizes(b, {label}));
    for (const int64_t label : columns) sizes[2] = b.Mul(sizes[2], Sizes(b, {label}));
    return b.Reshape(InOrder(b, Joined({batch, rows, columns})), b.Concat(sizes));
  }
};

Labelled Contracted(Builder& b, Labelled left, Labelled right, const Ints& result) {
  left = left.SummedTo(b, Joined({right.labels, result}));
  right = right.SummedTo(b, Joined({left.labels, result}));
  const Ints shared = Common(left.labels, right.labels);
  const Ints batch = Common(shared, result);
  const Ints inner = Without(shared, result);
  const Ints rows = Without(left.labels, shared);
  const Ints columns = Without(right.labels, shared);
  Value* product = MultiplyTransposed(b, left.AsMatrices(b, batch, rows, inner),
                                      right.AsMatrices(b, batch, inner, columns));
  Value* shape = b.Concat(
      {b.Sizes(product, Iota(0, std::ssize(batch))), left.Sizes(b, rows), right.Sizes(b, columns)});
  return {b.Reshape(product, shape), Joined({batch, rows, columns})};
}

// Empty where a rank is unknown or a diagonal is taken, which only ONNX's Einsum can do.
std::vector<Labelled> LabelledInputs(const NodeContext& node, std::string_view terms) {
  std::vector<Labelled> inputs;
  for (const std::string_view term : absl::StrSplit(terms, ',')) {
    Value* x = node.input(std::ssize(inputs));
    if (!x->has_rank() || RepeatsALabel(term)) return {};
    const bool has_ellipsis = term.find(kEllipsis) != std::string_view::npos;
    inputs.push_back({x, LabelsOf(term, has_ellipsis ? x->rank() - LetterCount(term) : 0)});
    if (std::ssize(inputs.back().labels) != x->rank() || Contains(inputs.back().labels, '.')) {
      FailInvalid("'", term, "' can't label ", ToString(x->type));
    }
  }
  return inputs;
}

int64_t EllipsisRank(const Labelled& input) {
  return std::ranges::count_if(input.labels, [](int64_t label) { return label < 0; });
}

// ONNX infers a wrong shape where ellipses broadcast, and ONNX Runtime crashes on some empty
// inputs.
bool SuitsOnnxEinsum(const Labelled& left, const Labelled& right) {
  const auto is_empty = [](const Labelled& input) {
    return std::ranges::any_of(input.value->dims(), [](const Dim& dim) { return dim.Is(0); });
  };
  const auto ellipsis = [](const Labelled& input) {
    return Pick(input.value->dims(), input.AxesOf(Iota(-EllipsisRank(input), 0)));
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
      LabelsOf(sides[1], std::max(EllipsisRank(inputs.front()), EllipsisRank(inputs.back())));
  const Labelled y = inputs.size() == 1 ? inputs[0].SummedTo(b, result)
                                        : Contracted(b, inputs[0], inputs[1], result);
  return y.InOrder(b, result);
}

}  // namespace

void RegisterEinsum(Registry& registry) {
  registry.Add("Einsum", Einsum);
  registry.Limit("Einsum", "at most 26 labels, none repeated in the result");
}

}  // namespace tf2onnx
