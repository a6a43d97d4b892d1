// The nodes that no rewrite makes right in OpenVINO, OpenCV or TensorRT.
#include <algorithm>

#include "absl/strings/str_split.h"
#include "ir/match.h"
#include "ir/regions.h"
#include "legalize/onnx/other_runtimes.h"
#include "onnx_ops/einsum_labels.h"
#include "onnx_ops/op_traits.h"
#include "onnx_ops/recurrent.h"

namespace tf2onnx {
namespace {

using Lack = std::optional<std::string>;

template <typename Test>
bool HasValue(const Node& node, const Test& matches) {
  const auto is_match = [&](const Value* value) { return value != nullptr && matches(*value); };
  return std::ranges::any_of(node.inputs(), is_match) ||
         std::ranges::any_of(node.outputs(), is_match);
}

bool IsBeyondInt32(const Value& value) {
  const Tensor* tensor = value.constant();
  const auto is_beyond = [](double number) { return number < INT32_MIN || number > INT32_MAX; };
  return tensor != nullptr && tensor->dtype() == DType::kInt64 &&
         std::ranges::any_of(tensor->ToDoubles(), is_beyond);
}

Lack LackOfOpenVino(const Node& node) {
  if (HasValue(node, [](const Value& value) { return !value.has_rank(); }))
    return "tensors of unknown rank";
  const Value* axes = IsReduction(node.op) ? node.optional_input(1) : nullptr;
  if (axes != nullptr && axes->constant() == nullptr)
    return node.op + " with axes computed at run time";
  // A bound saturates, which does no harm.
  const bool takes_bounds =
      IsOneOf(node.op, {"Clip", "Concat", "Expand", "Max", "Min", "Pad", "Slice", "Where"});
  if (!takes_bounds && HasValue(node, IsBeyondInt32)) return "integers of more than 32 bits";
  return std::nullopt;
}

bool TakesDiagonal(const Node& einsum) {
  const std::vector<std::string_view> terms =
      absl::StrSplit(einsum.attributes.Get<std::string>("equation"), absl::ByAnyChar(",>"));
  return std::ranges::any_of(terms, RepeatsALabel);
}

Lack LackOfOpenCv(const Node& node) {
  if (node.op == "Loop") return "a loop without a small, fixed number of steps";
  if (node.op == "Einsum" && (node.inputs().size() == 1 || TakesDiagonal(node)))
    return "an Einsum of one tensor, or of a diagonal";
  return std::nullopt;
}

Lack LoopBeyondTensorRt(const Node& loop) {
  const Graph& body = *RegionsOf(loop)[0];
  const int64_t carried_count = OwnInputCount(loop) - kFirstCarried;
  for (int64_t i = 0; i < carried_count; ++i) {
    const Shape& before = body.inputs()[kFirstCarried + i]->type.shape;
    const Shape& after = body.outputs()[1 + i]->type.shape;
    if (!before || !after || !SameDims(*before, *after))
      return "a Loop whose values may change their shape";
  }
  if (loop.output_count() > carried_count && loop.optional_input(1) != nullptr)
    return "a Loop that stacks results until a condition ends it";
  return std::nullopt;
}

Lack LackOfTensorRt(const Node& node) {
  constexpr int kLeastTooLargeK = 3840;
  const std::string& op = node.op;
  const Value* second = node.optional_input(1);
  const auto text = [&](const char* name) { return node.attributes.GetOr<std::string>(name, ""); };
  if (op == "Loop") return LoopBeyondTensorRt(node);
  if (op == "If" && !std::ranges::all_of(node.outputs(), &Value::has_rank))
    return "an If whose branches may give different ranks";
  if ((IsReduction(op) || IsOneOf(op, {"CumSum", "Squeeze", "Unsqueeze"})) && second != nullptr &&
      !second->constant())
    return op + " with axes computed at run time";
  if (op == "ScatterND" && node.attributes.Has("reduction")) return "ScatterND with a reduction";
  if (op == "TopK" && ConstantScalar(second) >= kLeastTooLargeK)
    return "TopK with a k of 3840 or more";
  if (op.ends_with("Pool") && std::ranges::max(node.attributes.GetOr("dilations", Ints{1})) > 1)
    return op + " with dilations";
  if (op == "GridSample" && node.input(0)->rank() != 4) return "GridSample in three dimensions";
  if (op == "Resize" && (text("mode") == "cubic" || node.attributes.Has("antialias") ||
                         text("coordinate_transformation_mode") == "tf_crop_and_resize"))
    return "a Resize that is cubic, smooths or crops";
  return std::nullopt;
}

Lack LackOf(Runtime runtime, const Node& node, bool allow_float32) {
  const auto has_type = [&](DType dtype) {
    return HasValue(node, [&](const Value& value) { return value.dtype() == dtype; });
  };
  if (has_type(DType::kString)) return "strings";
  if (IsMlOp(node.op)) return "a lookup table";
  if (HasValue(node, [](const Value& value) { return value.type.list.has_value(); }))
    return "a sequence of tensors";
  if (runtime == Runtime::kOpenCv) return LackOfOpenCv(node);
  if (!allow_float32 && has_type(DType::kFloat64)) return "float64";
  return runtime == Runtime::kOpenVino ? LackOfOpenVino(node) : LackOfTensorRt(node);
}

}  // namespace

void RequireRunsIn(const Target& target, const Node& node, bool allow_float32) {
  constexpr int64_t kPeepholes = 7;
  if (target.runtime == Runtime::kOnnxRuntime || SplitCustomOp(node.op)) return;
  if (IsOneOf(node.op, {"GRU", "LSTM", "RNN"})) {
    const bool has_peepholes = node.optional_input(kPeepholes) != nullptr;
    if (const auto reason = WhyCantRun(node.op, ActivationsOf(node), has_peepholes, target.runtime))
      Fail(ErrorKind::kWrongOpset, *reason);
  }
  if (const Lack lack = LackOf(target.runtime, node, allow_float32))
    Fail(ErrorKind::kWrongOpset, "needs ", *lack, ", which ", NameOf(target.runtime), " lacks");
}

}  // namespace tf2onnx
