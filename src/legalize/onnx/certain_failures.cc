
#include "base/text.h"
#include "ir/axes.h"
#include "ir/match.h"
#include "ir/regions.h"
#include "legalize/onnx/passes.h"
#include "onnx_ops/builder.h"

namespace tf2onnx {
namespace {

bool HasIndexOutOfRange(const Node& node, const Ints& indices) {
  const Value* x = node.input(0);
  if (!x->has_rank()) return false;
  const bool takes_tuples = node.op != "Gather";
  const auto first_axis = node.attributes.GetOr<int64_t>(takes_tuples ? "batch_dims" : "axis", 0);
  const int64_t width = takes_tuples ? node.input(1)->dim(-1).value() : 1;
  for (int64_t i = 0; i < std::ssize(indices); ++i) {
    const Dim& size = x->dim(first_axis + i % width);
    if (size.is_static() && (indices[i] < -size.value() || indices[i] >= size.value())) return true;
  }
  return false;
}

bool FailsOnSecondInput(const Node& node) {
  const bool divides = IsOneOf(node.op, {"Div", "Mod"});
  if (!divides && !IsOneOf(node.op, {"Gather", "GatherND", "ScatterND"})) return false;
  const std::optional<Ints> numbers = ConstantInts(node.input(1));
  return numbers && (divides ? Contains(*numbers, 0) : HasIndexOutOfRange(node, *numbers));
}

// A zero that no runtime can fold, as it is derived from a random number.
Value* RunTimeZero(Builder& b, DType dtype) {
  Value* noise = b.Op("RandomUniformLike", {b.Scalar(DType::kFloat32, 0)});
  return b.Cast(b.Less(noise, 0), dtype);
}

}  // namespace

void PostponeCertainFailures(Graph& model, const Log& log) {
  std::vector<std::string> names;
  ForEachGraph(model, [&](Graph& graph) {
    Builder builder(graph);
    for (Node& node : graph.nodes()) {
      if (!FailsOnSecondInput(node)) continue;
      builder.InsertBefore(&node);
      builder.SetOrigin(names.emplace_back(node.name));
      node.SetInput(1, builder.Add(node.input(1), RunTimeZero(builder, node.input(1)->dtype())));
    }
  });
  if (names.empty()) return;
  log.Warn(ListOf(names, 3), ": a constant index is out of range, or a divisor is 0, so a run ",
           "that gets there fails");
}

}  // namespace tf2onnx
