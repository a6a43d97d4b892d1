#include "legalize/tflite/control_flow.h"

#include <algorithm>
#include <memory>

#include "ir/regions.h"
#include "legalize/spelling/control_flow.h"
#include "onnx_ops/quantization.h"

namespace tf2onnx {
namespace {

Region ConditionOf(Builder& outer, const std::vector<Type>& types, bool ends_early) {
  const Region region = {std::make_shared<Graph>(), 1};
  Builder b(*region.graph, outer);
  Values variables;
  for (const Type& type : types) variables.push_back(b.Input("", type));
  Value* has_steps_left = b.Less(variables[0], variables.back());
  region.graph->AddOutput("", ends_early ? b.And(variables[1], has_steps_left) : has_steps_left);
  return region;
}

// Puts `make(input)` in place of an input of the region, for the nodes that read it now.
void Interpose(Value* input, const std::function<Value*()>& make) {
  // Not a reference, as the list changes below.
  const std::vector<Use> uses(input->uses().begin(), input->uses().end());
  if (uses.empty()) return;
  Value* stand_in = make();
  for (const Use& use : uses) use.node->SetInput(use.index, stand_in);
}

void CopyResult(Graph& region, const Node& owner, int64_t index) {
  Builder b(region);
  b.SetOrigin(owner.name);
  Value* result = region.outputs()[index];
  region.results().SetInput(index, Emit(b, "Identity", {result}, result->type));
}

}  // namespace

Value* ShapedAtRun(Builder& b, Value* x, Value* zero) {
  const Type vector = {DType::kInt32, Dims{x->rank()}};
  Value* sizes = Emit(b, "AddV2", {Emit(b, "Shape", {x}, vector), zero}, vector);
  return Emit(b, "ReshapeAtRun", {x, sizes}, x->type);
}

Value* WithOwnLevels(Builder& b, Value* outside) {
  const Node* weights = NarrowWeights(outside);
  if (weights == nullptr || !std::ranges::all_of(weights->inputs(), &Value::constant))
    return outside;
  Values constants;
  for (const Value* input : weights->inputs()) constants.push_back(b.Constant(*input->constant()));
  return b.Op(weights->op, constants, weights->attributes);
}

// What the body captures becomes variables that it returns as they are, which LiteRT does not copy.
Values EmitWhile(Builder& b, const WhileStart& start, const WhileTurn& turn) {
  const Region body = {std::make_shared<Graph>(), 0};
  Builder inner(*body.graph, b);
  Values variables;
  for (const Type& type : start.types_inside) variables.push_back(inner.Input("", type));
  for (Value* next : turn(inner, variables)) body.graph->AddOutput("", inner.Local(next));
  body.graph->AdoptCaptures();
  inner.Input("", start.end->type);

  Values inputs = start.variables;
  inputs.insert(inputs.end(), inner.captures().begin(), inner.captures().end());
  inputs.push_back(start.end);
  const Values all = body.graph->inputs();
  std::vector<Type> types = start.types_after;
  for (size_t i = variables.size(); i < all.size(); ++i) {
    body.graph->AddOutput("", all[i]);
    // LiteRT sets memory aside for the declared size, even of a result that it leaves out.
    types.push_back({all[i]->dtype(), Dims(all[i]->rank())});
  }
  const Region condition = ConditionOf(b, TypesOf(all), start.ends_early);
  Values results = EmitMany(b, "While", inputs, types, {{"body", body}, {"cond", condition}});
  results.resize(variables.size());
  for (size_t i = 0; i < results.size(); ++i) {
    if (body.graph->outputs()[i] == variables[i]) results[i] = start.variables[i];
  }
  return results;
}

// LiteRT prepares both branches for the sizes of a run, and fails if those suit only the one that
// is taken. So free sizes stay hidden from a branch until it runs.
Values SpellTfliteIf(const Spelling& s) {
  Values inputs = ShareCaptures(s.node);
  const auto has_free_size = [](const Value* x) { return !StaticSizes(x->dims()); };
  const bool hides_sizes = std::ranges::any_of(inputs, has_free_size);
  for (Graph* branch : RegionsOf(s.node)) {
    Builder inner(*branch);
    inner.SetOrigin(s.b.origin());
    inner.InsertBefore(branch->first());
    const Values own = branch->inputs();
    Value* zero = hides_sizes ? inner.Input("", {DType::kInt32, Dims{}}) : nullptr;
    for (Value* input : own) {
      Value* outside = inputs[input->index()];
      Interpose(input, [&] {
        if (has_free_size(outside)) return ShapedAtRun(inner, input, zero);
        Value* weights = WithOwnLevels(inner, outside);
        return weights != outside ? weights : input;
      });
    }
  }
  inputs.insert(inputs.begin(), s.input(0));
  if (hides_sizes) inputs.push_back(s.Int32(int64_t{0}));
  return EmitMany(s.b, "If", inputs, TypesOf(s.node.outputs()), s.node.attributes);
}

// IF lets a branch write straight into its own outputs. That loses a result that is given twice,
// or that LiteRT computes ahead of the run, such as a shape. WHILE overwrites its variables one by
// one, so a body that swaps two would read a new value.
void SeparateRegionResults(Graph& graph) {
  for (const Node& node : graph.nodes()) {
    for (Graph* region : RegionsOf(node)) {
      SeparateRegionResults(*region);
      const Values results = region->outputs();
      for (int64_t i = 0; i < std::ssize(results); ++i) {
        const bool is_moved = results[i]->producer() == nullptr && results[i]->index() != i;
        if (EmittedOp(node) == "If" || is_moved) CopyResult(*region, node, i);
      }
    }
  }
}

}  // namespace tf2onnx
