#include "onnx_ops/einsum_labels.h"

#include <algorithm>

#include "absl/strings/str_split.h"
#include "ir/axes.h"

namespace tf2onnx {
namespace {

constexpr std::string_view kEllipsis = "...";

}  // namespace

Ints LabelsOf(std::string_view term, int64_t ellipsis_rank) {
  const std::pair<std::string_view, std::string_view> sides = absl::StrSplit(term, kEllipsis);
  Ints labels(sides.first.begin(), sides.first.end());
  for (int64_t label = -ellipsis_rank; label < 0; ++label) labels.push_back(label);
  labels.insert(labels.end(), sides.second.begin(), sides.second.end());
  return labels;
}

bool RepeatsALabel(std::string_view term) {
  return std::ranges::any_of(term,
                             [&](char c) { return c != '.' && term.find(c) != term.rfind(c); });
}

Ints Common(Ints labels, const Ints& others) {
  std::erase_if(labels, [&](int64_t label) { return !Contains(others, label); });
  return labels;
}

Ints Without(Ints labels, const Ints& others) {
  std::erase_if(labels, [&](int64_t label) { return Contains(others, label); });
  return labels;
}

int64_t Labelled::EllipsisRank() const {
  return std::ranges::count_if(labels, [](int64_t label) { return label < 0; });
}

Ints Labelled::AxesOf(const Ints& wanted) const {
  Ints axes;
  for (const int64_t label : wanted) {
    if (!Contains(labels, label)) FailInvalid("its result has a label that no input has");
    axes.push_back(std::ranges::find(labels, label) - labels.begin());
  }
  return axes;
}

Dims Labelled::DimsOf(const Ints& wanted) const { return Pick(value->dims(), AxesOf(wanted)); }

Value* Labelled::InOrder(Builder& builder, const Ints& order) const {
  return order.empty() ? value : builder.Transpose(value, AxesOf(order));
}

std::optional<Labelled> WithLabels(Value* value, std::string_view term) {
  if (!value->has_rank() || RepeatsALabel(term)) return std::nullopt;
  const int64_t letters = std::ssize(term) - std::ranges::count(term, '.');
  const bool has_ellipsis = term.find(kEllipsis) != std::string_view::npos;
  const Ints labels = LabelsOf(term, has_ellipsis ? value->rank() - letters : 0);
  if (std::ssize(labels) != value->rank() || Contains(labels, '.')) {
    FailInvalid("'", term, "' can't label ", ToString(value->type));
  }
  return Labelled{value, labels};
}

}  // namespace tf2onnx
