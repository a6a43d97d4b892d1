#include "handlers/tensorflow/block_lowering.h"
#include "ir/cycle_error.h"
#include "tf_ops/flow_ops.h"

namespace tf2onnx {
namespace {

struct Raised {
  Block block;
  // The inputs above which nothing is lowered.
  ValueSet stops;
  // Those that exist only inside a loop or a branch.
  Values hidden_outputs;
};

Raised Raise(const Walk& walk, const Values& above_cuts, std::vector<Node*> roots, ValueSet stops) {
  Values wanted = walk.interface.OutputValues();
  const size_t output_count = wanted.size();
  wanted.insert(wanted.end(), above_cuts.begin(), above_cuts.end());
  const size_t node_count = roots.size();
  for (Node* root : Producers(wanted, stops)) roots.push_back(root);
  const std::vector<Node*> order = Upstream(roots, Edges::kDataAndControl, stops);
  const Scopes scopes(order, walk.nodes.cut());
  for (const Value* value : above_cuts) {
    if (scopes.Of(value->producer()) != nullptr || IsGate(*value->producer())) stops.insert(value);
  }
  for (size_t i = 0; i < node_count; ++i) {
    for (Value* output : roots[i]->outputs()) {
      if (scopes.Of(output) == nullptr) wanted.push_back(output);
    }
  }
  Values hidden_outputs;
  for (size_t i = 0; i < output_count; ++i) {
    if (scopes.Of(wanted[i]) != nullptr) hidden_outputs.push_back(wanted[i]);
  }
  return {RaiseControlFlow(wanted, order, scopes, stops), stops, hidden_outputs};
}

// What is above a cut is lowered too, only to learn the type of the tensor there.
Raised RaiseWithTypeSources(const Walk& walk) {
  Values above_cuts;
  ValueSet stops;
  for (const Port& port : walk.interface.inputs) {
    if (port.spec.sizes) {
      stops.insert(port.value);
    } else {
      above_cuts.push_back(port.value);
    }
  }
  try {
    return Raise(walk, above_cuts, walk.also, stops);
  } catch (const CycleError&) {
    return Raise(walk, {}, {}, walk.nodes.cut());  // The outputs may not need that part.
  }
}

// A damaged Merge or Exit leaves everything below it inside its branch or loop.
Problem WhyHidden(const Walk& walk, const Value& output) {
  for (const Node* node : Upstream({output.producer()}, Edges::kData, walk.nodes.cut())) {
    if (node->defect) return {*node, *node->defect};
  }
  return {*output.producer(),
          Error(ErrorKind::kUnsupported,
                "it exists only inside a loop or a branch, so it can't be an output")};
}

}  // namespace

Values WalkFlatControlFlow(const Walk& walk) {
  const Raised raised = RaiseWithTypeSources(walk);
  for (const Port& port : walk.interface.inputs) {
    if (raised.stops.contains(port.value)) walk.bind_input(port);
  }
  for (const Value* output : raised.hidden_outputs)
    walk.problems.push_back(WhyHidden(walk, *output));
  Values results = LowerBlock(walk.nodes, walk.builder, raised.block);
  results.resize(walk.interface.outputs.size());
  return results;
}

}  // namespace tf2onnx
