#include "emitter/onnx/interface_warnings.h"

#include <algorithm>

#include "base/text.h"

namespace tf2onnx {

void WarnAboutInterface(const Interface& interface, const Graph& graph, const Log& log) {
  const Values inputs = graph.inputs();
  const auto is_unused = [](const Value* input) { return input->uses().empty(); };
  const ValueSet read =
      std::ranges::any_of(inputs, is_unused) ? interface.NeededValues() : interface.Cut();
  bool inputs_have_ranks = true;
  for (const Value* input : inputs) {
    const Port& port = interface.inputs[input->index()];
    if (!read.contains(port.value)) log.Warn("no output depends on the input ", port.spec.name);
    if (input->has_rank()) continue;
    inputs_have_ranks = false;
    log.Warn("the rank of the input ", port.spec.name, " is unknown, and some tools need it; ",
             "give its shape, as in --inputs ",
             ShellQuoted(EscapedForList(port.spec.name) + "[SIZE,...]"), ", or [] for a scalar");
  }
  for (size_t i = 0; i < graph.outputs().size() && inputs_have_ranks; ++i) {
    if (graph.outputs()[i]->has_rank()) continue;
    log.Warn("the rank of the output ", graph.output_names()[i], " is known only at run time, ",
             "and some tools need it; fixed sizes in --inputs NAME[SIZE,...] may settle it");
  }
}

}  // namespace tf2onnx
