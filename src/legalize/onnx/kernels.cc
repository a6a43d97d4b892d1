#include "legalize/onnx/kernels.h"

#include <algorithm>
#include <map>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "ir/axes.h"

namespace tf2onnx {
namespace {

using Versions = std::map<int, std::vector<TypeGroup>>;

int Number(std::string_view text) {
  int number = 0;
  if (!absl::SimpleAtoi(text, &number)) FailInternal("kernels.txt has '", text, "' for a number");
  return number;
}

TypeGroup::Positions ParsePositions(std::string_view text) {
  TypeGroup::Positions positions;
  if (text == "-") return positions;
  positions.open_ended = absl::ConsumeSuffix(&text, "+");
  for (const std::string_view item : absl::StrSplit(text, ',')) {
    positions.listed.push_back(Number(item));
  }
  return positions;
}

absl::flat_hash_map<std::string, Versions> ParseTable() {
  constexpr std::string_view kText =
#include "kernels.txt.inc"
      ;
  absl::flat_hash_map<std::string, Versions> table;
  for (const std::string_view row : absl::StrSplit(kText, '\n', absl::SkipEmpty())) {
    if (row.starts_with('#')) continue;
    const std::vector<std::string_view> fields = absl::StrSplit(row, ' ');
    std::vector<TypeGroup>& groups = table[fields.at(0)][Number(fields.at(1))];
    if (fields.size() == 2) continue;
    TypeGroup group{ParsePositions(fields.at(2)), ParsePositions(fields.at(3)), {}};
    for (const std::string_view name : absl::StrSplit(fields.at(4), ',')) {
      if (const std::optional<DType> dtype = ParseDType(name)) group.dtypes.push_back(*dtype);
    }
    groups.push_back(std::move(group));
  }
  return table;
}

}  // namespace

bool TypeGroup::Positions::Has(int64_t position) const {
  return Contains(listed, position) || (open_ended && position > listed.back());
}

bool TypeGroup::Allows(DType dtype) const { return std::ranges::count(dtypes, dtype) > 0; }

const std::vector<TypeGroup>& KernelOf(const std::string& op, int opset) {
  static const auto table = ParseTable();
  static const std::vector<TypeGroup> none;
  const auto versions = table.find(op);
  if (versions == table.end()) return none;
  const auto newer = versions->second.upper_bound(opset);
  return newer == versions->second.begin() ? none : std::prev(newer)->second;
}

bool HasKernel(const std::string& op, int opset, DType dtype) {
  return std::ranges::any_of(KernelOf(op, opset), [dtype](const TypeGroup& group) {
    return group.inputs.Has(0) && group.Allows(dtype);
  });
}

}  // namespace tf2onnx
