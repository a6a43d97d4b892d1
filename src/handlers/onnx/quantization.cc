#include "handlers/onnx/quantization.h"

#include <algorithm>

#include "base/checked_math.h"
#include "ir/match.h"
#include "loader/onnx/onnx_schemas.h"
#include "onnx_ops/formulas/arrays.h"
#include "onnx_ops/level_arithmetic.h"
#include "onnx_ops/packed_levels.h"
#include "onnx_ops/quantization.h"

namespace tf2onnx {
namespace {

DType NamedType(const NodeContext& node, const char* attribute, DType fallback) {
  const int64_t code = node.attr_or<int64_t>(attribute, 0);
  return code != 0 ? ElementTypeOf(code) : fallback;
}

using LevelOp = Value* (*)(Builder&, Value* x, Value* scale, Value* zero);

// Large weights stay a constant, as the Builder folds a Concat of them, but no Pad.
Value* Lengthened(Builder& b, Value* x, int64_t axis, int64_t extra) {
  if (x->constant() == nullptr) return PaddedFrom(b, x, axis, b.Vector({0}), b.Vector({extra}));
  Ints shape = x->constant()->shape();
  shape[axis] = extra;
  const Tensor zeros = Tensor::Splat(Tensor::FromInts(x->dtype(), {}, {0}), shape);
  return extra > 0 ? b.Concat({x, b.Constant(zeros)}, axis) : x;
}

// Gives the blocks an axis of their own, so that the parameters broadcast.
Value* InBlocks(const NodeContext& node, LevelOp op, Value* x, Value* scale, Value* zero) {
  Builder& b = node.builder();
  const int64_t axis = node.axis();
  const Dim length = x->dim(axis);
  if (!length.is_static())
    Fail(ErrorKind::kNotStatic, "the size of the axis with the blocks must be known");
  const int64_t block = node.attr<int64_t>("block_size");
  if (block < 0) FailInvalid("its block_size is ", block);
  if (length.Is(0)) return op(b, x, b.Scalar(scale->dtype(), 1), b.Scalar(zero->dtype(), 0));
  const int64_t size = std::min(block, length.value());
  const int64_t count = (length.value() - 1) / size + 1;
  Dims dims = x->dims();
  dims[axis] = count;
  const auto by_block = [&](Value* parameter) {
    return b.Unsqueeze(b.Refine(parameter, dims), {axis + 1});
  };
  Value* whole = Lengthened(b, x, axis, CheckedMul(count, size) - length.value());
  Value* shape = b.Concat(
      {b.Sizes(x, Iota(0, axis)), b.Vector({count, size}), b.Sizes(x, Iota(axis + 1, x->rank()))});
  Value* y =
      op(b, b.Reshape(whole, shape), by_block(scale), zero->rank() > 0 ? by_block(zero) : zero);
  return b.Slice(b.Reshape(y, b.ShapeOf(whole)), axis, 0, length.value());
}

// Runs `op` with the node's scale and zero point, which it gives the shape to broadcast over `x`.
Value* WithParameters(const NodeContext& node, LevelOp op, Value* x, DType real, DType levels) {
  Builder& b = node.builder();
  Value* scale = b.Cast(node.input(1), real);
  Value* zero = node.optional_input(2) != nullptr ? node.input(2) : b.Scalar(levels, 0);
  const auto is_single = [](const Value* each) { return ElementCount(each->dims()).Is(1); };
  if (node.attr_or<int64_t>("block_size", 0) != 0 && !is_single(scale))
    return InBlocks(node, op, x, scale, zero);
  const auto broadcasting = [&](Value* parameter) {
    if (is_single(parameter)) return b.Reshape(parameter, Ints{});
    return Along(b, b.Refine(parameter, Dims{x->dim(node.axis())}), node.axis(), x->rank());
  };
  scale = broadcasting(scale);
  return op(b, x, scale, broadcasting(zero));
}

Value* QuantizeLinear(NodeContext& node) {
  const Value* zero = node.optional_input(2);
  const DType dtype =
      zero != nullptr ? zero->dtype() : NamedType(node, "output_dtype", DType::kUInt8);
  if (!IsInteger(dtype) || SizeOf(dtype) > 2) FailInvalid("it can't give ", NameOf(dtype));
  DType precision = NamedType(node, "precision", node.input(1)->dtype());
  if (!IsFloat(precision)) precision = DType::kFloat32;
  Value* x = node.builder().Cast(node.input(0), precision);
  // Training with quantization leaves float weights, which become narrow here.
  const LevelOp op = x->constant() != nullptr ? QuantizeByArithmetic : Quantize;
  return WithParameters(node, op, x, precision, dtype);
}

Value* DequantizeLinear(NodeContext& node) {
  Value* levels = node.input(0);
  const DType dtype = NamedType(node, "output_dtype", node.input(1)->dtype());
  if (!IsFloat(dtype)) FailInvalid("it can't give ", NameOf(dtype));
  return node.builder().Cast(
      WithParameters(node, Dequantize, levels, DType::kFloat32, levels->dtype()), dtype);
}

// Whether Quantize undoes Dequantize for each of 256 levels, with the parameters of this node.
bool IsReversible(const Node& quantize) {
  const double scale = ConstantScalar(quantize.input(1)).value_or(0);
  return quantize.input(1)->dtype() == DType::kFloat32 && scale > 1e-30 && scale < 1e30 &&
         quantize.input(1)->rank() == 0 && quantize.input(2)->rank() == 0 &&
         ConstantScalar(quantize.input(2)) && SizeOf(quantize.output()->dtype()) == 1;
}

[[noreturn]] void RefuseFourBits(DType dtype) {
  FailUnsupported(NameOf(dtype), " tensors are supported only as weights to dequantize");
}

}  // namespace

Values RunOnRealNumbers(NodeContext& node, const Handler& handler) {
  const Node* quantize = MadeBy(node.optional_input(0), "Quantize");
  if (quantize == nullptr || !IsReversible(*quantize) ||
      !IsOneOf(node.op(), {"Clip", "Concat", "DepthToSpace", "Expand", "Flatten", "Gather", "Max",
                           "MaxPool", "Min", "Pad", "Reshape", "Resize", "Slice", "SpaceToDepth",
                           "Split", "Squeeze", "Tile", "Transpose", "Unsqueeze"})) {
    return handler(node);
  }
  Builder& b = node.builder();
  Value* scale = quantize->input(1);
  Value* zero = quantize->input(2);
  Values inputs = node.inputs();
  if (node.op() == "Pad" && node.optional_input(2) == nullptr) {
    inputs.resize(std::max<size_t>(inputs.size(), 3));
    inputs[2] = b.Scalar(zero->dtype(), 0);
  }
  for (Value*& input : inputs) {
    if (input == nullptr || input->dtype() != zero->dtype()) continue;
    input = (ConstantScalar(input) ? DequantizeByArithmetic : Dequantize)(b, input, scale, zero);
  }
  NodeContext on_reals = node.With(inputs, b);
  Values results = handler(on_reals);
  for (Value*& result : results) result = Quantize(b, result, scale, zero);
  return results;
}

Values InputsInBytes(const NodeContext& node) {
  const auto is_result = [](const Use& use) { return use.node->op == "return"; };
  for (const Value* output : node.source().outputs()) {
    if (HasFourBits(output->dtype()) && std::ranges::any_of(output->uses(), is_result))
      RefuseFourBits(output->dtype());
  }
  Values inputs = node.inputs();
  for (Value*& input : inputs) {
    if (input == nullptr || !HasFourBits(input->dtype())) continue;
    if (input->constant() == nullptr ||
        !IsOneOf(node.op(), {"DequantizeLinear", "com.microsoft.DequantizeLinear",
                             "com.microsoft.GatherBlockQuantized"})) {
      RefuseFourBits(input->dtype());
    }
    // It unpacks only the rows that a run needs.
    if (node.op() == "com.microsoft.GatherBlockQuantized") continue;
    const std::string name = input->producer()->name;
    input = node.builder().Constant(Unpacked(*input->constant()));
    input->producer()->name = name;
  }
  return inputs;
}

void RegisterOnnxQuantization(Registry& registry) {
  registry.Add("QuantizeLinear", QuantizeLinear);
  registry.Add("DequantizeLinear", DequantizeLinear);
  registry.Limit({"DequantizeLinear", "QuantizeLinear"}, "blocks only along an axis of fixed size");
  registry.Limit("QuantizeLinear", "only to integers of 8 or 16 bits");
  registry.Limit("DequantizeLinear", "4 bits only as weights");
}

}  // namespace tf2onnx
