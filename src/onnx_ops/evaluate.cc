#include "onnx_ops/evaluate.h"

#include <algorithm>

#include "ir/axes.h"
#include "ir/printer.h"
#include "onnx_ops/op_traits.h"
#include "onnx_ops/tensor_math.h"
#include "onnx_ops/tensor_movement.h"

namespace tf2onnx {
namespace {

using Tensors = std::vector<Tensor>;

Ints ResultShape(const Node& node, int64_t index = 0) {
  return *StaticSizes(node.output(index)->type.shape);
}

int64_t AxisOf(const Node& node) {
  return NormalizeAxis(node.attributes.GetOr<int64_t>("axis", 0), node.input(0)->rank());
}

std::optional<Tensor> EvaluateGather(const Node& node, const Tensor& x, const Tensor& indices) {
  const int64_t axis = AxisOf(node);
  const int64_t size = x.shape()[axis];
  const Ints values = indices.ToInts();
  if (std::ranges::any_of(values, [&](int64_t i) { return i < -size || i >= size; })) {
    return std::nullopt;
  }
  return Gathered(x, values, indices.shape(), axis);
}

Tensors EvaluateSplit(const Node& node, const Tensor& x) {
  const int64_t axis = AxisOf(node);
  Tensors parts;
  int64_t begin = 0;
  for (int64_t i = 0; i < node.output_count(); ++i) {
    const int64_t end = begin + ResultShape(node, i)[axis];
    parts.push_back(Sliced(x, {{axis, begin, end, 1}}));
    begin = end;
  }
  return parts;
}

std::optional<Tensor> EvaluatePad(const Node& node, const Tensors& in) {
  Ints corner = in[1].ToInts();
  if (node.attributes.Has("mode") || std::ranges::any_of(corner, [](int64_t p) { return p < 0; })) {
    return std::nullopt;
  }
  corner.resize(in[0].rank());
  const Tensor fill = in.size() > 2 ? in[2] : Tensor::FromInts(in[0].dtype(), {}, {0});
  const Ints shape = ResultShape(node);
  return Assembled(shape, {{Tensor::Splat(fill, shape), Ints(shape.size(), 0)}, {in[0], corner}});
}

std::optional<Tensor> EvaluateRearrangement(const Node& node, const Tensors& in) {
  if (node.op == "Transpose") return Transposed(in[0], node.attributes.Get<Ints>("perm"));
  if (node.op == "Expand") return Expanded(in[0], ResultShape(node));
  if (node.op == "Tile") return Tiled(in[0], in[1].ToInts());
  if (node.op == "Concat") return Concatenated(in, AxisOf(node));
  if (node.op == "Gather") return EvaluateGather(node, in[0], in[1]);
  if (node.op == "Pad") return EvaluatePad(node, in);
  if (node.op == "Slice") {
    if (const auto slices = ConstantSlices(node)) return Sliced(in[0], *slices);
  }
  return std::nullopt;
}

std::optional<Tensor> EvaluateRange(const Type& type, const Tensors& in) {
  const Ints shape = *StaticSizes(type.shape);
  const Tensor counter = Tensor::FromInts(type.dtype, shape, Iota(0, shape[0]));
  const std::optional<Tensor> steps = ComputeBinary("Mul", counter, in[2], type);
  return steps ? ComputeBinary("Add", *steps, in[0], type) : std::nullopt;
}

std::optional<Tensor> EvaluateArithmetic(const Node& node, const Tensors& in) {
  const Type& type = node.output()->type;
  if (in.empty() || !IsNumberOrBool(type.dtype) || !IsNumberOrBool(in[0].dtype())) {
    return std::nullopt;
  }
  if (node.op == "Cast") return Converted(in[0], type.dtype);
  if (node.op == "Where") return Selected(in[0], in[1], in[2], ResultShape(node));
  if (node.op == "Range") return EvaluateRange(type, in);
  if (node.op == "Clip" && in.size() == 3) {
    const std::optional<Tensor> raised = ComputeBinary("Max", in[0], in[1], type);
    return raised ? ComputeBinary("Min", *raised, in[2], type) : std::nullopt;
  }
  if (IsReduction(node.op)) {
    const int64_t rank = in[0].rank();
    const Ints axes = in.size() > 1 ? NormalizeAxes(in[1].ToInts(), rank) : Iota(0, rank);
    const std::optional<Tensor> reduced = ComputeReduction(node.op, in[0], axes);
    return reduced ? std::optional(reduced->Reshaped(ResultShape(node))) : std::nullopt;
  }
  if (in.size() == 1) return ComputeUnary(node.op, in[0]);
  const bool truncates = node.attributes.GetOr<int64_t>("fmod", 0) != 0;
  return ComputeBinary(truncates ? "FMod" : node.op, in[0], in[1], type);
}

std::optional<Tensors> FromElements(const Node& node) {
  Tensors tensors;
  for (int64_t i = 0; i < node.output_count(); ++i) {
    const std::optional<Ints> values = StaticSizes(node.output(i)->elements);
    if (!values) return std::nullopt;
    tensors.push_back(Tensor::FromInts(node.output(i)->dtype(), ResultShape(node, i), *values));
  }
  return tensors;
}

// Folds a node whose outputs are all known to be empty, as kernels often mishandle empty tensors.
std::optional<Tensors> IfAllEmpty(const Node& node) {
  Tensors tensors;
  for (const Value* output : node.outputs()) {
    const std::optional<Tensor> empty = IfEmpty(output->type);
    if (!empty) return std::nullopt;
    tensors.push_back(*empty);
  }
  return tensors;
}

bool IsLargerThanEachInput(const Node& node, int64_t size) {
  return std::ranges::all_of(node.inputs(),
                             [&](const Value* input) { return input->constant()->size() < size; });
}

// The length of the chain of folds that ends in this node. A fold that enlarges the tensor counts
// as a fifth of the limit, since each could double the size. Reshaping is free.
int64_t FoldCost(const Node& node, int64_t result_size) {
  constexpr int64_t kCostOfGrowing = kLongestFoldChain / 5;
  int64_t before = 0;
  for (const Value* input : node.inputs()) {
    before = std::max(before, input->producer()->fold_cost);
  }
  if (IsReshaping(node.op)) return before;
  return before + (IsLargerThanEachInput(node, result_size) ? kCostOfGrowing : 1);
}

// Whether the output may be folded within the limits of base/limits.h. All inputs must be constant.
bool IsAffordable(const Node& node, const Value* output) {
  const std::optional<Ints> shape = StaticSizes(output->type.shape);
  if (!shape) return false;
  const int64_t size = ElementCount(*shape);
  if (size <= kFoldingBudget) return true;
  double given = 0;
  for (const Value* input : node.inputs()) given += input->constant()->size();
  const double bytes = static_cast<double>(size) * SizeOf(output->dtype());
  return size <= given && FoldCost(node, size) <= kLongestFoldChain &&
         (bytes <= kMostGrownBytes || !IsLargerThanEachInput(node, size));
}

// A weight that several nodes transpose or scale alike is then stored once.
void ShareWithEqualFolds(const Node& node, const Tensors& arguments, Tensors& results) {
  if (std::ranges::all_of(results, &Tensor::is_small)) return;
  std::string how = node.op;
  for (const auto& [name, value] : node.attributes)
    absl::StrAppend(&how, " ", name, "=", ToString(value));
  for (size_t i = 0; i < results.size(); ++i) {
    const std::string output = absl::StrCat(how, " ", i, "/", results.size());
    results[i] = Tensor::Derived(output, arguments, results[i]);
  }
}

}  // namespace

std::optional<Tensor> IfEmpty(const Type& type) {
  const std::optional<Ints> shape = StaticSizes(type.shape);
  if (!shape || ElementCount(*shape) != 0 || !ExistsInOnnx(type.dtype)) return std::nullopt;
  return type.dtype == DType::kString ? Tensor::FromStrings(*shape, {})
                                      : Tensor::FromBytes(type.dtype, *shape, "");
}

void RecordFolding(const Node& folded, Node& constant) {
  const int64_t size = constant.output()->constant()->size();
  if (size > kFoldingBudget) constant.fold_cost = FoldCost(folded, size);
}

std::optional<Tensors> EvaluateMovement(const Node& node, const Tensors& arguments) {
  if (IsReshaping(node.op)) return Tensors{arguments[0].Reshaped(ResultShape(node))};
  if (arguments.empty() || !IsNumberOrBool(arguments[0].dtype())) return std::nullopt;
  if (node.op == "Split") return EvaluateSplit(node, arguments[0]);
  if (const auto moved = EvaluateRearrangement(node, arguments)) return Tensors{*moved};
  return std::nullopt;
}

std::optional<Tensors> Evaluate(const Node& node) {
  if (auto tensors = FromElements(node)) return tensors;
  if (auto tensors = IfAllEmpty(node)) return tensors;
  Tensors arguments;
  for (const Value* input : node.inputs()) {
    if (input == nullptr || input->constant() == nullptr) return std::nullopt;
    arguments.push_back(*input->constant());
  }
  for (const Value* output : node.outputs()) {
    if (!IsAffordable(node, output)) return std::nullopt;
  }
  std::optional<Tensors> results = EvaluateMovement(node, arguments);
  if (!results) {
    const std::optional<Tensor> computed = EvaluateArithmetic(node, arguments);
    if (!computed) return std::nullopt;
    results = {*computed};
  }
  if (!IsReshaping(node.op)) ShareWithEqualFolds(node, arguments, *results);
  return results;
}

}  // namespace tf2onnx
