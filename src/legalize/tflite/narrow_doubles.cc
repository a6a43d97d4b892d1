// TFLite has no float64. Where a graph casts to it only on the way, float32 often gives the same
// bits, and this pass then computes in that.
#include <algorithm>
#include <vector>

#include "base/limits.h"
#include "ir/match.h"
#include "legalize/tflite/legalize.h"
#include "legalize/widening.h"
#include "onnx_ops/op_traits.h"
#include "onnx_ops/rewrite.h"

namespace tf2onnx {
namespace {

// For a value of float64.
bool FitsFloat32(const Value* x) {
  if (const Node* cast = MadeBy(x, "Cast"))
    return HoldsExactly(DType::kFloat32, cast->input(0)->dtype());
  const Tensor* known = x->constant();
  if (known == nullptr || known->size() > kLongestIndexList) return false;
  const std::vector<double> elements = known->ToDoubles();
  return Tensor::FromDoubles(DType::kFloat32, known->shape(), elements).ToDoubles() == elements;
}

bool NeverRounds(std::string_view op) {
  return MovesElements(op) || IsPredicate(op) ||
         IsOneOf(op, {"Abs",    "ArgMax", "ArgMin",        "Ceil",      "Clip",      "Concat",
                      "Expand", "Floor",  "Gather",        "Max",       "Min",       "Neg",
                      "Pad",    "Relu",   "LargestOfRows", "ReduceMax", "ReduceMin", "Round",
                      "Shape",  "Sign",   "Slice",         "Split",     "Tile",      "Where"});
}

// Rounding one of these twice gives the same as rounding it once, as float64 has more than twice
// the digits of float32.
bool RoundsAsInFloat32(const Node& node) {
  const auto narrows = [](const Use& use) {
    return use.node->op == "Cast" && use.node->output()->dtype() == DType::kFloat32;
  };
  return IsOneOf(node.op, {"Add", "Div", "Mul", "Reciprocal", "Sqrt", "Sub"}) &&
         std::ranges::all_of(node.output()->uses(), narrows);
}

Values InFloat32(Builder& b, const Node& node) {
  StandIns stand_ins;
  for (int64_t i = 0; i < std::ssize(node.inputs()); ++i) {
    const Value* input = node.optional_input(i);
    if (input != nullptr && input->dtype() == DType::kFloat64)
      stand_ins.inputs[i] = DType::kFloat32;
  }
  const auto fits = [&](const auto& stand_in) { return FitsFloat32(node.input(stand_in.first)); };
  if (stand_ins.inputs.empty() ||
      !(node.op == "Cast" || NeverRounds(node.op) || RoundsAsInFloat32(node)) ||
      !std::ranges::all_of(stand_ins.inputs, fits))
    return {};
  const auto cast = [&](Value* x, DType dtype) {
    const Node* widening = x->dtype() == DType::kFloat64 ? MadeBy(x, "Cast") : nullptr;
    return b.Cast(widening != nullptr ? widening->input(0) : x, dtype);
  };
  if (node.op == "Cast")
    return {b.Cast(cast(node.input(0), DType::kFloat32), node.output()->dtype())};
  for (const Value* output : node.outputs()) {
    if (output->dtype() == DType::kFloat64) stand_ins.outputs[output->index()] = DType::kFloat32;
  }
  return RunWidened(b, node, stand_ins, cast);
}

}  // namespace

bool NarrowDoubles(Graph& graph) { return RewriteNodes(graph, InFloat32); }

}  // namespace tf2onnx
