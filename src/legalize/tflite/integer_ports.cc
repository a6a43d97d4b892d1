#include <algorithm>

#include "ir/traversal.h"
#include "legalize/spelling/spelling.h"
#include "legalize/tflite/grids.h"
#include "legalize/tflite/integer_kernels.h"

namespace tf2onnx {
namespace {

// The levels that QUANTIZE makes of the input, for each reader. None unless all agree.
Values RoundedCopies(const Value* input) {
  Values copies;
  for (const Use& use : input->uses()) {
    if (EmittedOp(*use.node) == "Shape") continue;
    if (EmittedOp(*use.node) != "Quantize") return {};
    copies.push_back(use.node->output()->uses()[0].node->output());
    if (GridOf(copies.back()) != GridOf(copies[0]) || copies.back()->dtype() != copies[0]->dtype())
      return {};
  }
  return copies;
}

bool MakeIntegerInput(Graph& graph, Value* input) {
  const Values copies = RoundedCopies(input);
  if (copies.empty()) return false;
  input->type.dtype = copies[0]->dtype();
  Builder b = BuilderBehind(graph, input);
  Value* levels = OnGrid(b, input, *GridOf(copies[0]));
  for (Value* copy : copies) copy->ReplaceUsesWith(levels);
  return true;
}

}  // namespace

Problems UseIntegerPorts(Graph& graph) {
  Problems problems;
  const auto refuse = [&](const std::string& name, std::string_view reason) {
    problems.emplace_back(
        name, Error(ErrorKind::kUnsupported,
                    absl::StrCat("--integer-io needs ", reason,
                                 "; leave the flag out, or quantize the model up to this port")));
  };
  for (Value* input : graph.inputs()) {
    if (IsFloat(input->dtype()) && !input->uses().empty() && !MakeIntegerInput(graph, input))
      refuse(input->name, "all that read this input to round it to 8 bits, with one scale");
  }
  Builder b(graph);
  ValueSet taken(graph.outputs().begin(), graph.outputs().end());
  for (int64_t i = 0; i < std::ssize(graph.outputs()); ++i) {
    if (!IsFloat(graph.outputs()[i]->dtype())) continue;
    Value* levels = LevelsBelow(graph.outputs()[i]);
    if (levels == nullptr) {
      refuse(graph.output_names()[i], "this output to be dequantized from 8 bits, with one scale");
      continue;
    }
    // Each output needs a tensor of its own.
    const Value* tensor = levels->producer()->input(0);
    if (tensor->producer() == nullptr || tensor->constant() != nullptr ||
        !taken.insert(levels).second) {
      b.SetOrigin(graph.output_names()[i]);
      levels = OnGrid(b, Emit(b, "Identity", {levels}, levels->type), *GridOf(levels));
    }
    graph.results().SetInput(i, levels);
  }
  EraseUnusedNodes(graph);
  return problems;
}

}  // namespace tf2onnx
