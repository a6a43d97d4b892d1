#include "onnx_ops/source_names.h"

#include <algorithm>

#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "ir/axes.h"
#include "ir/match.h"

namespace tf2onnx {
namespace {

constexpr std::string_view kPermuted = "/perm_";

}  // namespace

std::optional<SourceTensor> ParseSourceName(std::string_view name) {
  const size_t colon = name.rfind(':');
  if (colon == std::string_view::npos) return std::nullopt;
  const size_t end = std::min(name.find_first_not_of("0123456789", colon + 1), name.size());
  if (end == colon + 1) return std::nullopt;
  SourceTensor tensor{std::string(name.substr(0, end)), {}};
  std::string_view rest = name.substr(end);
  if (rest.empty()) return tensor;
  if (!absl::ConsumePrefix(&rest, kPermuted)) return std::nullopt;
  Ints& axes = tensor.permutation;
  for (const std::string_view axis : absl::StrSplit(rest, '_')) {
    if (!absl::SimpleAtoi(axis, &axes.emplace_back())) return std::nullopt;
  }
  if (!IsPermutation(axes)) return std::nullopt;
  return tensor;
}

SourceTensor Permuted(SourceTensor tensor, const Ints& perm) {
  Ints& axes = tensor.permutation;
  axes = axes.size() == perm.size() ? Pick(axes, perm) : perm;
  if (IsIdentity(axes)) axes.clear();
  return tensor;
}

void InheritName(Value& value, const std::string& name) {
  if (value.name.empty()) value.name = name;
  const Node* transpose = MadeBy(&value, "Transpose");
  if (transpose == nullptr || !transpose->input(0)->name.empty()) return;
  const std::optional<SourceTensor> tensor = ParseSourceName(value.name);
  if (!tensor) return;
  const auto [source, axes] = Permuted(*tensor, Inverse(transpose->attributes.Get<Ints>("perm")));
  transpose->input(0)->name =
      axes.empty() ? source : absl::StrCat(source, kPermuted, absl::StrJoin(axes, "_"));
}

}  // namespace tf2onnx
