// Operators that run subgraphs. The loader has added the state to their operands.

#include "onnx_ops/control_flow.h"

#include "handlers/registry.h"
#include "ir/axes.h"

namespace tf2onnx {
namespace {

void RequireTypesOf(const Values& declared, const Values& values, const char* what) {
  if (declared.size() != values.size())
    FailInvalid("its subgraph has ", declared.size(), " ", what, " for ", values.size());
  for (size_t i = 0; i < values.size(); ++i) {
    const DType dtype = StorageType(declared[i]->dtype());
    if (ExistsInOnnx(dtype) && (values[i]->type.list || values[i]->dtype() != dtype))
      FailInvalid("one of its subgraph's ", what, " is ", NameOf(dtype), ", not ",
                  ToString(values[i]->type));
  }
}

const Graph& SubgraphOf(const NodeContext& node, const char* name) {
  return *node.attr<Region>(name).graph;
}

Values RunSubgraph(const NodeContext& node, Builder& b, const char* name, const Values& inputs) {
  RequireTypesOf(SubgraphOf(node, name).inputs(), inputs, "inputs");
  return node.Run(b, SubgraphOf(node, name), inputs);
}

// For a subgraph whose outputs are the node's.
Values ResultsOf(const NodeContext& node, Builder& b, const char* name, const Values& inputs) {
  Values results = RunSubgraph(node, b, name, inputs);
  RequireTypesOf(node.source().outputs(), results, "outputs");
  return results;
}

Value* AsCondition(Builder& b, Value* x) {
  if (x->dtype() != DType::kBool || x->type.list)
    FailInvalid("its condition is ", ToString(x->type));
  return b.Reshape(x, Ints{});
}

Values IfOperator(NodeContext& node) {
  Value* condition = AsCondition(node.builder(), node.input(0));
  Values arguments;
  for (int64_t i = 1; i < node.input_count(); ++i) arguments.push_back(node.input(i));
  return BuildIf(
      node.builder(), condition,
      [&](Builder& b) { return ResultsOf(node, b, "then_branch", arguments); },
      [&](Builder& b) { return ResultsOf(node, b, "else_branch", arguments); });
}

// TFLite tests before each iteration. ONNX takes the first test as an input, and has the body make
// the next one.
Values WhileOperator(NodeContext& node) {
  const Graph& test = SubgraphOf(node, "cond");
  const Graph& body = SubgraphOf(node, "body");
  const Values arguments = body.inputs();
  if (arguments.size() != body.outputs().size() || std::ssize(arguments) != node.input_count() ||
      test.outputs().empty())
    FailInvalid("its subgraphs don't fit its inputs");
  const auto is_computed = [](const Value* state) { return state->producer() != nullptr; };
  if (std::ranges::any_of(test.outputs() | std::views::drop(1), is_computed))
    FailUnsupported("a condition that changes a variable is not supported");

  // What the body only hands on is not carried, so a constant stays one.
  Values all(node.input_count());
  Ints varying;
  for (int64_t i = 0; i < node.input_count(); ++i) {
    all[i] = node.input(i);
    if (body.outputs()[i] != arguments[i]) varying.push_back(i);
  }
  const auto with = [&](const Values& carried) {
    Values values = all;
    for (size_t i = 0; i < varying.size(); ++i) values[varying[i]] = carried[i];
    return values;
  };
  if (varying.empty()) return all;
  const auto goes_on = [&](Builder& b, const Values& values) {
    return AsCondition(b, RunSubgraph(node, b, "cond", values)[0]);
  };
  const LoopStart start = {.carried = Pick(all, varying),
                           .condition = goes_on(node.builder(), all)};
  return with(
      BuildLoop(node.builder(), start, [&](Builder& b, Value* /*iteration*/, const Values& now) {
        const Values next = Pick(ResultsOf(node, b, "body", with(now)), varying);
        return LoopStep{.carried = next, .goes_on = goes_on(b, with(next))};
      }));
}

// Its name is only a hint for a runtime that has a faster kernel.
Values Composite(NodeContext& node) {
  Values arguments;
  for (int64_t i = 0; i < node.input_count(); ++i) arguments.push_back(node.input(i));
  return ResultsOf(node, node.builder(), "decomposition", arguments);
}

}  // namespace

void RegisterTfliteControlFlow(Registry& registry) {
  registry.Add("IF", IfOperator);
  registry.Add("STABLEHLO_COMPOSITE", Composite);
  registry.Add("WHILE", WhileOperator);
  registry.Limit({"IF", "STABLEHLO_COMPOSITE", "WHILE"}, "the limits of the operators inside");
  registry.Limit("WHILE", "its condition may not change a variable");
}

}  // namespace tf2onnx
