#include "tf2onnx/ops.h"

#include <map>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "normalize/resolved_ops.h"
#include "pipeline/formats.h"
#include "tf_ops/op_roles.h"

namespace tf2onnx {
namespace {

std::map<std::string_view, int> MeasuredOpsets() {
  constexpr std::string_view kText =
#include "lowest_opsets.txt.inc"
      ;
  std::map<std::string_view, int> opsets;
  for (const std::string_view row : absl::StrSplit(kText, '\n')) {
    const std::pair<std::string_view, std::string_view> fields = absl::StrSplit(row, ' ');
    if (int opset = 0; absl::SimpleAtoi(fields.second, &opset)) opsets[fields.first] = opset;
  }
  return opsets;
}

}  // namespace

std::vector<SupportedOp> SupportedOps() {
  auto limits = BuiltInHandlers().Ops(Dialect::kTensorFlow, Runtime::kOnnxRuntime);
  limits.erase(kFrozenLookup);
  for (const ResolvedOps& group : OpsThatNormalizingResolves()) {
    for (const char* op : group.ops) {
      std::vector<std::string>& own = limits[op];
      if (!group.limit.empty()) own.emplace_back(group.limit);
    }
  }
  const std::map<std::string_view, int> opsets = MeasuredOpsets();
  std::vector<SupportedOp> ops;
  for (const auto& [name, own] : limits) {
    const auto measured = opsets.find(name);
    ops.push_back(
        {name, measured != opsets.end() ? std::optional(measured->second) : std::nullopt, own});
  }
  return ops;
}

}  // namespace tf2onnx
