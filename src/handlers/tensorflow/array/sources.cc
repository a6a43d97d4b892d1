// Ops that create a tensor, or pass one on unchanged.
#include <algorithm>

#include "base/limits.h"
#include "handlers/registry.h"
#include "handlers/tensorflow/common/scattered_writes.h"
#include "ir/match.h"
#include "onnx_ops/symbolic_elements.h"
#include "onnx_ops/tensor_movement.h"

namespace tf2onnx {
namespace {

// Turns a quantized tensor into plain integers with the same bytes.
Tensor AsStored(const Tensor& tensor) {
  const DType dtype = StorageType(tensor.dtype());
  return dtype == tensor.dtype() ? tensor : Reinterpreted(tensor, dtype, tensor.shape());
}

Value* Const(NodeContext& node) {
  Builder& b = node.builder();
  const auto& tensor = node.attr<Tensor>("value");
  const Tensor* element = tensor.splat_element();
  if (element == nullptr || tensor.size() <= kFoldingBudget) return b.Constant(AsStored(tensor));
  return b.Expand(b.Constant(AsStored(*element)), b.Vector(tensor.shape()));
}

Value* PassThrough(NodeContext& node) { return node.input(0); }

// The declared shape holds for every input that TensorFlow accepts, so it is assumed, not checked.
Value* EnsureShape(NodeContext& node) {
  return node.builder().Refine(node.input(0), node.attr<Shape>("shape"));
}

Value* Fill(NodeContext& node) {
  return node.builder().Expand(node.input(1), node.input_of_rank(0, 1));
}

Value* Filled(NodeContext& node, Value* shape, int number) {
  Builder& b = node.builder();
  const DType dtype = StorageType(node.output_dtype());
  return b.Expand(dtype == DType::kString ? BlankOf(b, dtype) : b.Scalar(dtype, number), shape);
}

Value* FilledLike(NodeContext& node, int number) {
  return Filled(node, node.builder().ShapeOf(node.input(0)), number);
}

// Without `init` the elements may be anything, so zeros will do.
Value* Empty(NodeContext& node) { return Filled(node, node.input_of_rank(0, 1), 0); }

// Stands in a branch for a tensor that only the other branch has, and is never read.
Value* FakeParam(NodeContext& node) {
  Ints sizes;
  for (const Dim& size : node.attr<Shape>("shape").value_or(Dims{}))
    sizes.push_back(size.is_static() ? size.value() : 0);
  return Filled(node, node.builder().Vector(sizes), 0);
}

// The number of the names if none is the CPU's.
Value* DeviceIndex(NodeContext& node) {
  const auto& names = node.attr<std::vector<std::string>>("device_names");
  return node.builder().Scalar(DType::kInt32, std::ranges::find(names, "CPU") - names.begin());
}

Value* Range(NodeContext& node) {
  Builder& b = node.builder();
  Value* start = node.input_of_rank(0, 0);
  Value* limit = node.input_of_rank(1, 0);
  Value* delta = node.input_of_rank(2, 0);
  if (!node.target().Has(Quirk::kInexactRange)) return b.Op("Range", {start, limit, delta});
  if (start->dtype() == DType::kInt64 && !std::ranges::all_of(node.inputs(), HoldsOnlySizes) &&
      ConstantScalar(delta) != 1) {
    Value* span = b.Sub(limit, start);
    Value* whole = b.Div(span, delta);
    Value* steps = b.Add(whole, b.Int64(b.Not(b.Equal(b.Mul(whole, delta), span))));
    return b.Add(b.Mul(b.Iota(steps), delta), start);
  }
  if (!IsFloat(start->dtype())) return b.Op("Range", {start, limit, delta});
  Value* count = b.Op("Ceil", {b.Div(b.Sub(limit, start), delta)});
  return b.Add(b.Mul(b.Cast(b.Iota(count), start->dtype()), delta), start);
}

}  // namespace

void RegisterSources(Registry& registry) {
  registry.Add({"Const", "HostConst"}, Const);
  registry.Add({"Copy", "CopyHost", "DebugGradientIdentity", "DebugIdentity", "DebugIdentityV2",
                "DebugIdentityV3", "_EagerConst"},
               PassThrough);
  registry.Limit({"DebugIdentity", "DebugIdentityV2", "DebugIdentityV3"}, "records nothing");
  registry.Add("IdentityN", [](NodeContext& node) { return node.inputs(); });
  registry.Add("FakeParam", FakeParam);
  registry.Add("DeviceIndex", DeviceIndex);
  registry.Limit("DeviceIndex", "that of the CPU");
  registry.Add(
      {"Identity", "RefIdentity", "StopGradient", "PreventGradient", "Snapshot", "DeepCopy",
       "GuaranteeConst", "CheckNumerics", "CheckNumericsV2", "PlaceholderWithDefault", "Print"},
      PassThrough);
  registry.Add("EnsureShape", EnsureShape);
  registry.Limit({"CheckNumerics", "CheckNumericsV2", "EnsureShape"}, "the check is dropped");
  registry.Limit("Print", "prints nothing");
  registry.Add("Empty", Empty);
  registry.Add("Fill", Fill);
  registry.Add("ZerosLike", [](NodeContext& node) { return FilledLike(node, 0); });
  registry.Add("OnesLike", [](NodeContext& node) { return FilledLike(node, 1); });
  registry.Add("Range", Range);
}

}  // namespace tf2onnx
