#include "handlers/tensorflow/common/run_time_axis.h"

#include <span>

#include "onnx_ops/control_flow.h"

namespace tf2onnx {
namespace {

bool Fits(Builder& b, const AxisHandler& build, int64_t axis) {
  Graph scratch;
  Builder trial(scratch, b);
  try {
    build(trial, axis);
    return true;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kInvalidInput) throw;
    return false;
  }
}

Values Choose(Builder& b, Value* axis, std::span<const int64_t> choices, const AxisHandler& build) {
  if (choices.size() == 1) return build(b, choices[0]);
  const size_t half = choices.size() / 2;
  return BuildIf(
      b, b.Less(axis, choices[half]),
      [&](Builder& inner) { return Choose(inner, axis, choices.first(half), build); },
      [&](Builder& inner) { return Choose(inner, axis, choices.subspan(half), build); });
}

}  // namespace

Values BuildAlongAxis(NodeContext& node, int64_t axis_input, const Value* x,
                      const AxisHandler& build, int64_t added_axes) {
  Builder& b = node.builder();
  if (node.input(axis_input)->constant() != nullptr) {
    return build(b, ResolveAxis(node.ConstantInt(axis_input, "axis"), x, added_axes));
  }
  const int64_t rank = x->rank() + added_axes;
  Ints choices;
  for (int64_t axis = 0; axis < rank; ++axis) {
    if (Fits(b, build, axis)) choices.push_back(axis);
  }
  if (choices.empty()) FailInvalid("no axis fits the shapes of its inputs");
  Value* axis = b.Binary("Mod", b.Reshape(b.Int64(node.input(axis_input)), Ints{}), rank);
  return Choose(b, axis, choices, build);
}

}  // namespace tf2onnx
