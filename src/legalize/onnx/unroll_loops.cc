#include <algorithm>

#include "base/limits.h"
#include "ir/match.h"
#include "ir/regions.h"
#include "legalize/onnx/other_runtimes.h"
#include "legalize/onnx/rules.h"
#include "onnx_ops/op_traits.h"
#include "onnx_ops/rewrite.h"

namespace tf2onnx {
namespace {

// The sizes of the body's values hold for one iteration, so only the fixed ones carry over.
Shape FixedSizesOf(const Value* value) {
  Shape shape = value->type.shape;
  if (shape)
    std::ranges::replace_if(*shape, [](const Dim& size) { return !size.is_static(); }, Dim());
  return shape;
}

Values RunBody(Builder& b, const Graph& body, const Values& inputs) {
  absl::flat_hash_map<const Value*, Value*> copies = {{nullptr, nullptr}};
  for (const Value* input : body.inputs()) copies[input] = inputs.at(input->index());
  const auto copies_of = [&](Values values) {
    for (Value*& value : values) value = copies.at(value);
    return values;
  };
  for (const Node& node : body.nodes()) {
    b.SetOrigin(node.name);
    const Values results = node.op == "Constant" ? Values{b.Constant(*node.output()->constant())}
                                                 : b.MultiOp(node.op, copies_of(node.inputs()),
                                                             node.attributes, node.output_count());
    for (const Value* output : node.outputs())
      copies[output] = b.Refine(results[output->index()], FixedSizesOf(output));
  }
  return copies_of(body.outputs());
}

Values Unrolled(Builder& b, const Node& loop) {
  if (loop.op != "Loop" || loop.optional_input(1) != nullptr) return {};
  const Graph& body = *RegionsOf(loop)[0];
  const auto count = static_cast<int64_t>(
      std::min<double>(ConstantScalar(loop.optional_input(0)).value_or(0), kMostUnrolledSteps + 1));
  const auto resists_copying = [](const Node& node) {
    return HasRegionsOrLists(node) || SplitCustomOp(node.op);
  };
  if (count < 1 || count > kMostUnrolledSteps ||
      count * std::ssize(body.nodes()) > kMostUnrolledNodes ||
      std::ranges::any_of(body.nodes(), resists_copying)) {
    return {};
  }
  const int64_t carried_count = OwnInputCount(loop) - kFirstCarried;
  Values inputs = loop.inputs();
  inputs[1] = b.Scalar(DType::kBool, 1);
  std::vector<Values> stacks(loop.output_count() - carried_count);
  for (int64_t iteration = 0; iteration < count; ++iteration) {
    inputs[0] = b.Scalar(DType::kInt64, iteration);
    const Values results = RunBody(b, body, inputs);
    std::copy_n(results.begin() + 1, carried_count, inputs.begin() + kFirstCarried);
    for (size_t i = 0; i < stacks.size(); ++i)
      stacks[i].push_back(b.Unsqueeze(results[1 + carried_count + i], {0}));
  }
  Values results(inputs.begin() + kFirstCarried, inputs.begin() + kFirstCarried + carried_count);
  for (const Values& stack : stacks) results.push_back(b.Concat(stack));
  return results;
}

}  // namespace

bool UnrollLoops(Graph& graph) { return RewriteNodes(graph, Unrolled); }

}  // namespace tf2onnx
