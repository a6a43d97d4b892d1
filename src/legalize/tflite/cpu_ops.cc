// The limits of LiteRT's GPU delegate: those that TensorFlow Lite's analyzer checks, and those that
// the delegate checks only on a device.
#include "legalize/tflite/cpu_ops.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "ir/match.h"
#include "ir/regions.h"
#include "ir/traversal.h"
#include "tflite_ops/builtins.h"

namespace tf2onnx {
namespace {

bool DelegateHas(std::string_view op) {
  // clang-format off
  static const absl::flat_hash_set<std::string_view> ops = {
      "ABS", "ADD", "AVERAGE_POOL_2D", "BATCH_MATMUL", "CAST", "CONCATENATION", "CONV_2D", "COS",
      "CUMSUM", "DEPTHWISE_CONV_2D", "DEPTH_TO_SPACE", "DEQUANTIZE", "DIV", "ELU", "EQUAL", "EXP",
      "FLOOR", "FLOOR_DIV", "FLOOR_MOD", "FULLY_CONNECTED", "GATHER", "GELU", "GREATER",
      "GREATER_EQUAL", "HARD_SWISH", "LEAKY_RELU", "LESS", "LESS_EQUAL", "LOG", "LOGICAL_AND",
      "LOGISTIC", "MAXIMUM", "MAX_POOL_2D", "MEAN", "MINIMUM", "MIRROR_PAD", "MUL", "NEG",
      "NOT_EQUAL", "PACK", "PAD", "PADV2", "POW", "PRELU", "QUANTIZE", "REDUCE_MAX", "REDUCE_MIN",
      "REDUCE_PROD", "RELU", "RELU6", "RELU_N1_TO_1", "RESHAPE", "RESIZE_BILINEAR",
      "RESIZE_NEAREST_NEIGHBOR", "RSQRT", "SELECT_V2", "SIGN", "SIN", "SLICE", "SOFTMAX",
      "SPACE_TO_DEPTH", "SPLIT", "SPLIT_V", "SQRT", "SQUARE", "STRIDED_SLICE", "SUB", "SUM", "TANH",
      "TILE", "TRANSPOSE", "TRANSPOSE_CONV"};
  // clang-format on
  return ops.contains(op);
}

const Value* WithoutScale(const Value* x) {
  while (const Node* marker = EmittedAs(x, kWithScale)) x = marker->input(0);
  return x;
}

// The delegate reads float16 weights from above their DEQUANTIZE.
bool IsStored(const Value* x) {
  if (x == nullptr) return true;
  const Node* widening = EmittedAs(x, "Dequantize");
  if (widening != nullptr && widening->input(0)->dtype() == DType::kFloat16) x = widening->input(0);
  return WithoutScale(x)->constant() != nullptr;
}

bool DelegateTakes(std::string_view op, DType dtype, bool is_result) {
  if (IsFloat(dtype) || dtype == DType::kInt8 || dtype == DType::kUInt8) return true;
  if (dtype == DType::kInt32) return op == "CAST" || (op == "GATHER" && !is_result);
  if (dtype != DType::kBool) return false;
  if (IsOneOf(op, {"CAST", "LOGICAL_AND"})) return true;
  return is_result
             ? IsOneOf(op, {"EQUAL", "GREATER", "GREATER_EQUAL", "LESS", "LESS_EQUAL", "NOT_EQUAL"})
             : op == "SELECT_V2";
}

std::string FaultOfTensors(std::string_view op, const Node& node) {
  Values tensors = node.inputs();
  std::erase(tensors, nullptr);
  for (Value* output : node.outputs()) tensors.push_back(output);
  for (const Value* x : tensors) {
    if (!x->has_rank()) return "the rank of a tensor is not known";
    if (x->rank() > 4) return "a tensor has more than 4 axes";
  }
  for (const Value* x : tensors) {
    if (!IsStored(x) && !DelegateTakes(op, x->dtype(), x->producer() == &node))
      return absl::StrCat("a tensor is ", NameOf(x->dtype()));
  }
  return "";
}

const char* FaultOfCast(const Node& node) {
  const DType from = node.input(0)->dtype();
  const DType to = node.output()->dtype();
  const auto is_wide = [](DType dtype) {
    return dtype == DType::kFloat32 || dtype == DType::kInt32;
  };
  if (from == DType::kBool && IsFloat(to)) {
    const bool is_between_ops =
        node.input(0)->producer() != nullptr && node.input(0)->uses().size() == 1 &&
        node.output()->uses().size() == 1 && node.output()->uses()[0].node->op != "return";
    return is_between_ops ? "" : "the bools or their floats are shared, or are a port";
  }
  const bool fits = (is_wide(from) && is_wide(to)) || (IsFloat(from) && to == DType::kBool);
  return fits ? "" : "the delegate does not cast between these types";
}

const char* FaultOfSlice(const Node& node) {
  if (node.input(0)->rank() < 3) return "it has fewer than 3 axes";
  const auto is_negative = [&](int64_t input) {
    const Ints numbers = ConstantInts(node.input(input)).value_or(Ints{});
    return std::ranges::any_of(numbers, [](int64_t number) { return number < 0; });
  };
  if (is_negative(3)) return "it runs backwards";
  return is_negative(1) ? "it counts from the end of a free size" : "";
}

const char* FaultOfSelect(const Node& node) {
  for (const Value* choice : {node.input(1), node.input(2)}) {
    if (choice->rank() <= 1 && ElementCount(choice->dims()).Is(1)) continue;
    if (!SameDims(choice->dims(), node.output()->dims())) return "a choice is broadcast";
    if (choice->rank() == 2 && IsStored(choice)) return "a choice is a constant matrix";
  }
  return IsStored(node.input(0)) ? "its condition is a constant" : "";
}

bool IsBroadcastOver(const Value* x, const Value* other) {
  for (int64_t from_end = 1; from_end <= other->rank(); ++from_end) {
    const bool is_one = from_end > x->rank() || x->dim(-from_end).Is(1);
    if (is_one && !other->dim(-from_end).Is(1)) return true;
  }
  return false;
}

// What is wrong with the op's form, or "".
const char* FaultOfForm(std::string_view op, const Node& node) {
  const auto are_stored = [&](int64_t first) {
    return std::all_of(node.inputs().begin() + first, node.inputs().end(), IsStored);
  };
  if (op != "DEQUANTIZE" && are_stored(0)) return "all its inputs are constants";
  if (op == "CAST") return FaultOfCast(node);
  if (op == "SELECT_V2") return FaultOfSelect(node);
  if (op == "RESHAPE" && node.output()->rank() == 0) return "its result is a scalar";
  if (op == "MUL" && IsBroadcastOver(node.input(0), node.input(1)) &&
      IsBroadcastOver(node.input(1), node.input(0)))
    return "both factors are broadcast";
  if (op == "GATHER") {
    const bool fits = node.input(1)->rank() == 1 && node.input(1)->dtype() == DType::kInt32;
    return fits ? "" : "its indices are not a vector of int32";
  }
  if (op == "BATCH_MATMUL" &&
      (IsStored(node.input(0)) || (IsStored(node.input(1)) && node.input(1)->rank() != 2)))
    return "an operand is constant, but is not a matrix on the right";
  if (op == "DEPTHWISE_CONV_2D" && !node.input(0)->dim(3).Is(1) &&
      node.attributes.Get<int64_t>("multiplier") != 1)
    return "each channel has several filters";
  if (IsOneOf(op, {"CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED"}) && !are_stored(2))
    return "its bias is computed";
  if (op == "PRELU" && !are_stored(1)) return "its slopes are computed";
  if (op == "STRIDED_SLICE") return FaultOfSlice(node);
  if (IsOneOf(op, {"MIRROR_PAD", "PAD", "PADV2"})) {
    if (!are_stored(1)) return "what it pads with is computed";
    if (node.input(0)->rank() < 3) return "it has fewer than 3 axes";
  }
  return "";
}

bool HasFreeSize(const Value* x) { return x != nullptr && !StaticSizes(x->type.shape); }

class DelegateCheck {
 public:
  explicit DelegateCheck(GpuVerdict& verdict) : verdict_(verdict) {}

  void Run(const Graph& graph) {
    for (const Node& node : graph.nodes()) {
      const std::string_view emitted = EmittedOp(node).value_or(kWithScale);
      const std::string_view op = emitted == kWithScale ? "" : BuiltinName(emitted);
      FollowSizes(op, node);
      if (op.empty()) continue;
      ++verdict_.operator_count;
      if (std::string reason = ReasonFor(op, node); !reason.empty())
        verdict_.on_cpu.push_back({&node, op, std::move(reason)});
      for (const Graph* region : RegionsOf(node)) Run(*region);
    }
  }

 private:
  bool IsSize(const Value* x) const { return x != nullptr && sizes_.contains(x->producer()); }

  void FollowSizes(std::string_view op, const Node& node) {
    const Values& inputs = node.inputs();
    const auto is_size = [&](const Value* x) { return IsSize(x); };
    const auto is_data = [&](const Value* x) { return !IsStored(x) && !IsSize(x); };
    const auto is_sized_by_data = [&](const Value* x) {
      return HasFreeSize(x) && sized_by_data_.contains(x->producer());
    };
    if (op == "SHAPE" ||
        (std::ranges::any_of(inputs, is_size) && std::ranges::none_of(inputs, is_data)))
      sizes_.insert(&node);
    const bool finds_size =
        op.starts_with("NON_MAX") || IsOneOf(op, {"UNIQUE", "WHERE"}) ||
        (!IsOneOf(op, {"IF", "WHILE"}) && !sizes_.contains(&node) &&
         std::ranges::none_of(inputs, HasFreeSize) && std::ranges::none_of(inputs, is_size));
    if (finds_size || std::ranges::any_of(inputs, is_sized_by_data)) sized_by_data_.insert(&node);
    if (op == "SHAPE" && !is_sized_by_data(inputs[0])) verdict_.reads_input_sizes = true;
  }

  std::string ReasonFor(std::string_view op, const Node& node) const {
    const auto is_integer_size = [&](const Value* x) { return IsSize(x) && IsInteger(x->dtype()); };
    if (op == "SHAPE" ||
        (!IsOneOf(op, {"IF", "WHILE"}) && std::ranges::any_of(node.inputs(), is_integer_size)))
      return "it works with a free size";
    if (op == "SQUEEZE") return "it works with a free size";
    if (!DelegateHas(op)) return "the delegate lacks this op";
    const std::string fault = FaultOfTensors(op, node);
    return fault.empty() ? FaultOfForm(op, node) : fault;
  }

  GpuVerdict& verdict_;
  // The nodes that compute with nothing but sizes and constants.
  NodeSet sizes_;
  // Those whose free sizes depend on the elements of a tensor.
  NodeSet sized_by_data_;
};

}  // namespace

GpuVerdict::GpuVerdict(const Graph& graph) { DelegateCheck(*this).Run(graph); }

}  // namespace tf2onnx
