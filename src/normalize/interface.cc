#include "normalize/interface.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "base/text.h"
#include "normalize/find_outputs.h"
#include "normalize/tensor_index.h"

namespace tf2onnx {
namespace {

Values ValuesOf(const std::vector<Port>& ports) {
  Values values;
  for (const Port& port : ports) values.push_back(port.value);
  return values;
}

std::vector<Port> PortsFor(const Values& values) {
  std::vector<Port> ports;
  for (Value* value : values) ports.push_back({{value->name, {}}, value, value->name});
  return ports;
}

// A default stands in for its placeholder, unless the model would then have no data to work on.
Values FindInputs(const Graph& graph, const Values& outputs) {
  ValueSet sources;
  for (const Node& node : graph.nodes()) {
    if (!IsInputSource(node)) continue;
    for (const Value* output : node.outputs()) sources.insert(output);
  }
  ValueSet needed(outputs.begin(), outputs.end());
  for (const Node* node : Upstream(Producers(outputs, sources), Edges::kData, sources)) {
    needed.insert(node->inputs().begin(), node->inputs().end());
  }
  Values inputs;
  Values defaulted;
  for (const Node& node : graph.nodes()) {
    for (Value* output : node.outputs()) {
      if (!needed.contains(output)) continue;
      if (sources.contains(output)) inputs.push_back(output);
      if (node.op == "PlaceholderWithDefault") defaulted.push_back(output);
    }
  }
  return inputs.empty() ? defaulted : inputs;
}

std::string DescribeLikelyTensors(const Graph& graph) {
  const Values outputs = FindOutputs(graph, {});
  if (outputs.empty()) return "The graph has no likely outputs; was it frozen with the wrong ones?";
  const Values inputs = FindInputs(graph, outputs);
  return absl::StrCat("The graph's inputs: ", inputs.empty() ? "none" : ListOf(NamesOf(inputs)),
                      ". Its likely outputs: ", ListOf(NamesOf(outputs)), ".");
}

std::vector<Port> LookUp(const TensorIndex& index, const std::vector<std::string>& texts,
                         std::string_view flag, std::vector<std::string>& misses) {
  std::vector<Port> ports;
  ValueSet seen;
  for (TensorSpec& spec : ParseTensorSpecs(texts, flag)) {
    Value* value = index.Find(spec.name);
    if (value == nullptr) {
      misses.push_back(absl::StrCat(flag, ": ", index.ExplainMissing(spec.name), "\n"));
      continue;
    }
    if (!seen.insert(value).second) FailUsage(flag, " names ", value->name, " twice");
    spec.name = value->name;
    ports.push_back({spec, value, value->name});
  }
  return ports;
}

void Rename(std::vector<Port>& ports, const std::vector<std::string>& texts,
            std::string_view flag) {
  const std::vector<std::string> names = SplitList(texts, flag);
  if (names.empty()) return;
  if (names.size() != ports.size()) {
    FailUsage(flag, " has ", Counted(std::ssize(names), "name"), ", but needs one for each of ",
              ListOf(NamesOf(ports)));
  }
  absl::flat_hash_set<std::string> seen;
  for (size_t i = 0; i < names.size(); ++i) {
    if (!seen.insert(names[i]).second) FailUsage(flag, " has the name ", names[i], " twice");
    ports[i].onnx_name = names[i];
  }
}

void MarkChannelsFirst(std::vector<Port>& ports, const std::vector<std::string>& texts,
                       std::string_view flag) {
  for (const std::string& name : SplitList(texts, flag)) {
    auto port = std::ranges::find_if(ports, [&](const Port& each) {
      return each.spec.name == name || each.spec.name == name + ":0";
    });
    if (port == ports.end()) port = std::ranges::find(ports, name, &Port::onnx_name);
    if (port == ports.end()) FailUsage(flag, ": ", name, " is not one of ", ListOf(NamesOf(ports)));
    port->as_channels_first = true;
  }
}

void CheckOutputs(const Interface& interface) {
  for (const Port& output : interface.outputs) {
    if (output.spec.sizes) {
      FailUsage("--outputs: a shape can't be given for ", output.spec.name,
                "; it follows from the shapes in --inputs");
    }
    const auto twin = std::ranges::find(interface.inputs, output.onnx_name, &Port::onnx_name);
    if (twin != interface.inputs.end() &&
        (twin->value != output.value || twin->as_channels_first != output.as_channels_first)) {
      FailUsage("an input and an output that differ would both be called ", output.onnx_name,
                "; change one with --rename-inputs or --rename-outputs");
    }
  }
}

}  // namespace

Values Interface::InputValues() const { return ValuesOf(inputs); }

Values Interface::OutputValues() const { return ValuesOf(outputs); }

std::vector<Node*> Interface::NeededNodes(Edges edges) const {
  const Values given = InputValues();
  const ValueSet cut(given.begin(), given.end());
  return Upstream(Producers(OutputValues(), cut), edges, cut);
}

ValueSet Interface::NeededValues() const {
  ValueSet read;
  for (const Port& output : outputs) read.insert(output.value);
  for (const Node* node : NeededNodes()) read.insert(node->inputs().begin(), node->inputs().end());
  return read;
}

std::vector<std::string> NamesOf(const std::vector<Port>& ports) {
  std::vector<std::string> names;
  names.reserve(ports.size());
  for (const Port& port : ports) names.push_back(port.spec.name);
  return names;
}

std::vector<std::string> NamesOf(const Values& values) { return NamesOf(PortsFor(values)); }

Interface SelectInterface(const Graph& graph, const InterfaceRequest& request, const Log& log) {
  if (request.batch && *request.batch < 1) FailUsage("--batch must be 1 or more");
  const TensorIndex index(graph);
  std::vector<std::string> misses;
  Interface interface{LookUp(index, request.inputs, "--inputs", misses),
                      LookUp(index, request.outputs, "--outputs", misses), request.batch};
  if (!misses.empty()) {
    std::string message;
    for (const std::string& miss : misses) message += miss;
    FailUsage(message, DescribeLikelyTensors(graph));
  }
  if (request.outputs.empty()) {
    interface.outputs = PortsFor(FindOutputs(graph, interface.InputValues()));
    if (interface.outputs.empty()) return interface;
    log.Notice("no --outputs given; using ", ListOf(NamesOf(interface.outputs)));
  }
  if (request.inputs.empty()) {
    interface.inputs = PortsFor(FindInputs(graph, interface.OutputValues()));
    log.Notice("no --inputs given; ", interface.inputs.empty()
                                          ? "the outputs need none"
                                          : "using " + ListOf(NamesOf(interface.inputs)));
  }
  Rename(interface.inputs, request.rename_inputs, "--rename-inputs");
  Rename(interface.outputs, request.rename_outputs, "--rename-outputs");
  MarkChannelsFirst(interface.inputs, request.inputs_as_nchw, "--inputs-as-nchw");
  MarkChannelsFirst(interface.outputs, request.outputs_as_nchw, "--outputs-as-nchw");
  CheckOutputs(interface);
  return interface;
}

}  // namespace tf2onnx
