// Ops that make or take apart complex tensors, and ops that reuse their handlers for real numbers.

#include "base/limits.h"
#include "handlers/registry.h"
#include "handlers/tensorflow/complex/complex_parts.h"
#include "ir/match.h"
#include "onnx_ops/tensor_movement.h"

namespace tf2onnx {
namespace {

Tensor AsPairs(const Tensor& tensor) {
  Ints shape = tensor.shape();
  shape.push_back(2);
  return Reinterpreted(tensor, StorageType(tensor.dtype()), shape);
}

Value* Const(NodeContext& node) {
  Builder& b = node.builder();
  const auto& tensor = node.attr<Tensor>("value");
  if (!IsComplex(tensor.dtype())) FailInvalid("its value is not complex");
  const Tensor pairs = AsPairs(tensor);
  const Tensor* element = tensor.splat_element();
  if (element == nullptr || pairs.size() <= kFoldingBudget) return b.Constant(pairs);
  return b.Expand(b.Constant(AsPairs(*element)), b.Vector(pairs.shape()));
}

Value* Complex(NodeContext& node) {
  Builder& b = node.builder();
  Value* real = b.Expand(node.input(0), b.ShapeOf(node.input(1)));
  return JoinParts(b, {real, b.Expand(node.input(1), b.ShapeOf(real))});
}

Value* Conj(NodeContext& node) {
  return JoinParts(node.builder(), Conjugate(node.builder(), InputParts(node, 0)));
}

// For elementwise ops that treat both parts alike: runs the real handler on the [..., 2] tensor.
Values OnPairs(NodeContext& node) { return RunRealHandler(node, node.op(), node.inputs()); }

// Runs the real handler twice: on the real parts of the complex inputs, and on the imaginary parts.
std::vector<Parts> RunOnEachPart(NodeContext& node) {
  Values reals = node.inputs();
  Values imags = node.inputs();
  for (int64_t i = 0; i < node.input_count(); ++i) {
    if (!IsComplex(node.source().input(i)->dtype())) continue;
    const Parts z = InputParts(node, i);
    reals[i] = z.real;
    imags[i] = z.imag;
  }
  reals = RunRealHandler(node, node.op(), reals);
  imags = RunRealHandler(node, node.op(), imags);
  std::vector<Parts> results(reals.size());
  for (size_t i = 0; i < results.size(); ++i) results[i] = {reals[i], imags.at(i)};
  return results;
}

// For ops that only move, select or add up elements.
Values OnEachPart(NodeContext& node) {
  Values results;
  for (const Parts& z : RunOnEachPart(node)) {
    const bool is_complex = IsComplex(node.output_dtype(std::ssize(results)));
    results.push_back(is_complex ? JoinParts(node.builder(), z) : z.real);
  }
  return results;
}

Value* Cast(NodeContext& node) {
  if (IsComplex(node.source().input(0)->dtype())) return OnEachPart(node)[0];
  return JoinParts(node.builder(), FromReal(node.builder(), OnPairs(node)[0]));
}

// In TensorFlow, the mean of an empty complex tensor is 0, though that of an empty float tensor is
// NaN.
Value* Mean(NodeContext& node) {
  Builder& b = node.builder();
  Value* mean = OnEachPart(node)[0];
  Value* has_elements = b.Less(0, b.Op("Size", {node.input(0)}));
  return ConstantScalar(has_elements) == 1 ? mean : b.Where(has_elements, mean, 0);
}

Value* OnesLike(NodeContext& node) {
  Builder& b = node.builder();
  return JoinParts(b, FromReal(b, RunOnEachPart(node)[0].real));
}

Value* Comparison(NodeContext& node) {
  const Parts answers = RunOnEachPart(node)[0];
  return node.builder().Binary(node.op() == "Equal" ? "And" : "Or", answers.real, answers.imag);
}

Values Coordinates(NodeContext& node) {
  Builder& b = node.builder();
  return RunRealHandler(node, "Where", {b.Not(IsZero(b, InputParts(node, 0)))});
}

Value* ConjugateTranspose(NodeContext& node) {
  Builder& b = node.builder();
  return JoinParts(b, MapParts(Conjugate(b, InputParts(node, 0)), [&](Value* part) {
                     return RunRealHandler(node, "Transpose", {part, node.input(1)})[0];
                   }));
}

Value* Product(NodeContext& node) {
  Builder& b = node.builder();
  if (node.input_count() == 1) return OnEachPart(node)[0];
  if (node.input_count() != 2) FailInvalid("it needs two factors");
  const auto factor = [&](int64_t index, std::string_view adjoint) {
    if (!IsComplex(node.source().input(index)->dtype())) FailInvalid("only one factor is complex");
    const Parts z = InputParts(node, index);
    return node.attr_or(adjoint, false) ? Conjugate(b, z) : z;
  };
  const Parts x = factor(0, "adj_x");
  return JoinParts(b, Bilinear(b, x, factor(1, "adj_y"), [&](Value* left, Value* right) {
                     return RunRealHandler(node, node.op(), {left, right})[0];
                   }));
}

}  // namespace

void RegisterComplexNumbers(Registry& registry) {
  const auto add = [&](const OpNames& ops, auto handler) {
    registry.Add(ops, handler, Operands::kComplex);
  };
  add("Const", Const);
  add("Complex", Complex);
  add("Real", [](NodeContext& node) { return InputParts(node, 0).real; });
  add("Imag", [](NodeContext& node) { return InputParts(node, 0).imag; });
  add("Conj", Conj);
  add("Cast", Cast);
  add("Mean", Mean);
  add("OnesLike", OnesLike);
  add({"Equal", "NotEqual"}, Comparison);
  add("Where", Coordinates);
  add("ConjugateTranspose", ConjugateTranspose);
  registry.Add("ConjugateTranspose",
               [](NodeContext& node) { return RunRealHandler(node, "Transpose", node.inputs()); });
  add({"MatMul", "BatchMatMul", "BatchMatMulV2", "BatchMatMulV3", "Einsum"}, Product);
  // clang-format off
  add({"Add", "AddN", "AddV2", "DeepCopy", "GuaranteeConst", "Identity", "Neg",
       "PlaceholderWithDefault", "PreventGradient", "Print", "RefIdentity", "Snapshot",
       "StopGradient", "Sub", "ZerosLike"}, OnPairs);
  add({"BiasAdd", "BiasAddV1", "BroadcastTo", "Concat", "ConcatV2", "Cumsum", "DepthToSpace", "Diag",
       "DiagPart", "DynamicPartition", "DynamicStitch", "EnsureShape", "ExpandDims",
       "ExtractImagePatches", "Fill", "Gather", "GatherNd", "GatherV2", "MatrixBandPart",
       "MatrixDiag", "MatrixDiagPart", "MatrixDiagPartV2", "MatrixDiagPartV3", "MatrixDiagV2",
       "MatrixDiagV3", "MatrixSetDiag", "MatrixSetDiagV2", "MatrixSetDiagV3", "MirrorPad",
       "OneHot", "Pack", "Pad", "PadV2", "ParallelDynamicStitch", "Rank", "Reshape", "Reverse",
       "ReverseSequence", "ReverseV2", "Roll", "ScatterNd", "SegmentMean", "SegmentSum", "Select",
       "SelectV2", "Shape", "ShapeN", "Size", "Slice", "SpaceToDepth", "SparseToDense", "Split",
       "SplitV", "Squeeze", "StridedSlice", "Sum", "TensorScatterAdd", "TensorScatterSub",
       "TensorScatterUpdate", "TensorStridedSliceUpdate", "Tile", "Transpose", "Unpack",
       "UnsortedSegmentSum"}, OnEachPart);
  add({"AccumulateNV2", "BiasAddGrad", "InplaceAdd", "InplaceSub", "InplaceUpdate",
       "SparseTensorDenseAdd", "StridedSliceGrad"}, OnEachPart);
  // clang-format on
}

}  // namespace tf2onnx
