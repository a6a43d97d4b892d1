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
using Table = absl::flat_hash_map<std::string, Versions>;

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

std::vector<DType> ParseTypes(std::string_view text) {
  std::vector<DType> dtypes;
  for (const std::string_view name : absl::StrSplit(text, ',')) {
    if (const std::optional<DType> dtype = ParseDType(name)) dtypes.push_back(*dtype);
  }
  return dtypes;
}

Table ParseTable() {
  constexpr std::string_view kText =
#include "kernels.txt.inc"
      ;
  Table table;
  for (const std::string_view row : absl::StrSplit(kText, '\n', absl::SkipEmpty())) {
    if (row.starts_with('#')) continue;
    const std::vector<std::string_view> fields = absl::StrSplit(row, ' ');
    std::vector<TypeGroup>& groups = table[fields.at(0)][Number(fields.at(1))];
    if (fields.size() == 2) continue;
    groups.push_back(
        {ParsePositions(fields.at(2)), ParsePositions(fields.at(3)), ParseTypes(fields.at(4))});
  }
  return table;
}

void RemoveTypes(Versions& versions, const std::vector<DType>& dtypes, bool in_all_roles) {
  for (auto& [opset, groups] : versions) {
    for (TypeGroup& group : groups) {
      // An op's own row is about its data, not about an axis or an index.
      if (!in_all_roles && !group.inputs.Has(0)) continue;
      for (const DType dtype : dtypes) std::erase(group.dtypes, dtype);
    }
  }
}

Table TableOf(Runtime runtime) {
  constexpr std::string_view kText =
#include <array>

#include "missing_kernels.txt.inc"
      ;
  Table table = ParseTable();
  for (auto& [op, versions] : table) {
    // Only ONNX Runtime has dropped these at a later opset.
    if (op.starts_with("Random"))
      std::erase_if(versions, [](const auto& each) { return each.second.empty(); });
  }
  for (const std::string_view row : absl::StrSplit(kText, '\n', absl::SkipEmpty())) {
    const std::vector<std::string_view> fields = absl::StrSplit(row, ' ');
    if (fields.at(0) != NameOf(runtime)) continue;
    const std::vector<std::string_view> ops = absl::StrSplit(fields.at(2), ',');
    for (auto& [op, versions] : table) {
      const bool is_listed = std::ranges::count(ops, op) > 0;
      if (ops[0] == "*" ? is_listed : !is_listed) continue;
      if (fields.at(1) == "*") versions.clear();
      RemoveTypes(versions, ParseTypes(fields.at(1)), ops[0] == "*");
    }
  }
  return table;
}

template <Runtime kRuntime>
const Table& KeptTable() {
  static const Table table = kRuntime == Runtime::kOnnxRuntime ? ParseTable() : TableOf(kRuntime);
  return table;
}

// Parses only the table that is asked for.
const Table& TableFor(Runtime runtime) {
  using enum Runtime;
  constexpr std::array kTables = {KeptTable<kOnnxRuntime>, KeptTable<kOpenVino>, KeptTable<kOpenCv>,
                                  KeptTable<kTensorRt>};
  return kTables.at(static_cast<size_t>(runtime))();
}

}  // namespace

bool TypeGroup::Positions::Has(int64_t position) const {
  return Contains(listed, position) || (open_ended && position > listed.back());
}

bool TypeGroup::Allows(DType dtype) const { return std::ranges::count(dtypes, dtype) > 0; }

const std::vector<TypeGroup>& KernelOf(const std::string& op, const Target& target) {
  const Table& table = TableFor(target.runtime);
  static const std::vector<TypeGroup> none;
  const auto versions = table.find(op);
  if (versions == table.end()) return none;
  const auto newer = versions->second.upper_bound(target.opset);
  return newer == versions->second.begin() ? none : std::prev(newer)->second;
}

bool HasKernel(const std::string& op, const Target& target, DType dtype) {
  return std::ranges::any_of(KernelOf(op, target), [dtype](const TypeGroup& group) {
    return group.inputs.Has(0) && group.Allows(dtype);
  });
}

}  // namespace tf2onnx
