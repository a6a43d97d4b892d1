#include "onnx_ops/run_checks.h"

#include "ir/match.h"

namespace tf2onnx {
namespace {

// `x` again, with the same static sizes.
Value* DependingOnZero(Builder& b, Value* x, Value* zero) {
  if (x->type.list || x->dtype() == DType::kUnknown) return x;
  if (const Node* last_axes = MadeBy(x, "LastAxes"); last_axes != nullptr && !x->has_rank()) {
    const Values inputs = {last_axes->input(0), b.Add(last_axes->input(1), zero)};
    return b.Raw("LastAxes", inputs, last_axes->attributes, {x->type})->output();
  }
  return b.Gather(b.Unsqueeze(x, {0}), zero);
}

}  // namespace

void RequireInRun(Builder& b, Value* holds) {
  b.Raw("ZeroOrFailure", {holds}, {}, {{DType::kInt64, Dims{}}});
}

Values AfterRunChecks(Builder& b, Values results) {
  Values zeros;
  for (const Node& node : b.graph().nodes()) {
    if (node.op == "ZeroOrFailure") zeros.push_back(node.output());
  }
  if (zeros.empty()) return results;
  Value* zero = zeros[0];
  b.SetOrigin(zero->producer()->name);
  for (size_t i = 1; i < zeros.size(); ++i) zero = b.Add(zero, zeros[i]);
  for (Value*& result : results) result = DependingOnZero(b, result, zero);
  return results;
}

}  // namespace tf2onnx
