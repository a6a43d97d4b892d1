#include "tf2onnx/ops.h"

#include <algorithm>
#include <map>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "handlers/keras/dialect.h"
#include "handlers/tflite/dialect.h"
#include "keras_ops/call_record.h"
#include "normalize/resolved_ops.h"
#include "pipeline/formats.h"
#include "tf_ops/op_roles.h"
#include "tflite_ops/source_ops.h"

namespace tf2onnx {
namespace {

using Limits = std::map<std::string, std::vector<std::string>>;

std::map<std::string_view, int> MeasuredOpsets(OpSet set) {
  constexpr std::string_view kOfTensorFlow =
#include "lowest_opsets.txt.inc"
      ;
  constexpr std::string_view kOfTflite =
#include "lowest_tflite_opsets.txt.inc"
      ;
  constexpr std::string_view kOfKeras =
#include "lowest_keras_opsets.txt.inc"
      ;
  std::map<std::string_view, int> opsets;
  for (const std::string_view row : absl::StrSplit(set == OpSet::kKeras    ? kOfKeras
                                                   : set == OpSet::kTflite ? kOfTflite
                                                                           : kOfTensorFlow,
                                                   '\n')) {
    const std::pair<std::string_view, std::string_view> fields = absl::StrSplit(row, ' ');
    if (int opset = 0; absl::SimpleAtoi(fields.second, &opset)) opsets[fields.first] = opset;
  }
  return opsets;
}

Limits TensorFlowLimits() {
  Limits limits = BuiltInHandlers().Ops(Dialect::kTensorFlow, Runtime::kOnnxRuntime);
  limits.erase(kFrozenLookup);
  for (const ResolvedOps& group : OpsThatNormalizingResolves()) {
    for (const char* op : group.ops) {
      std::vector<std::string>& own = limits[op];
      if (!group.limit.empty()) own.emplace_back(group.limit);
    }
  }
  return limits;
}

// Two handlers serve the loader's own nodes, and the loader itself runs CALL_ONCE.
Limits TfliteLimits() {
  Limits limits = BuiltInHandlers().Ops(Dialect::kTflite, Runtime::kOnnxRuntime);
  limits.erase("Const");
  limits.erase(kTfliteState);
  limits["CALL_ONCE"] = {"before any use of state, and not in a called subgraph"};
  return limits;
}

// The loader inlines a Pipeline, and some handlers serve its own nodes.
Limits KerasLimits() {
  Limits limits = BuiltInHandlers().Ops(Dialect::kKeras, Runtime::kOnnxRuntime);
  for (const char* step : {"Const", kConcatenatedMask, kKerasState, kMaskOfMasking, kMaskOfSteps,
                           kModelResults, kStepsAsBatch})
    limits.erase(step);
  limits["Pipeline"] = {};
  return limits;
}

}  // namespace

std::vector<SupportedOp> SupportedOps(OpSet set) {
  const std::map<std::string_view, int> opsets = MeasuredOpsets(set);
  std::vector<SupportedOp> ops;
  for (const auto& [name, own] : set == OpSet::kKeras    ? KerasLimits()
                                 : set == OpSet::kTflite ? TfliteLimits()
                                                         : TensorFlowLimits()) {
    const auto measured = opsets.find(name);
    ops.push_back(
        {name, measured != opsets.end() ? std::optional(measured->second) : std::nullopt, own});
  }
  return ops;
}

std::vector<RefusedOp> RefusedOps(OpSet set) {
  std::vector<RefusedOp> ops;
  if (set == OpSet::kKeras) {
    for (const auto& [name, reason] : RefusedKerasOps()) ops.push_back({name, reason});
  }
  if (set != OpSet::kTflite) return ops;
  for (const std::string& name : BuiltinOperatorNames()) {
    if (const std::string_view reason = WhyNotConverted(name); !reason.empty())
      ops.push_back({name, std::string(reason)});
  }
  std::ranges::sort(ops, {}, &RefusedOp::name);
  return ops;
}

}  // namespace tf2onnx
