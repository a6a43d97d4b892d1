#include "ir/interface.h"

#include <algorithm>

namespace tf2onnx {
namespace {

Values ValuesOf(const std::vector<Port>& ports) {
  Values values;
  for (const Port& port : ports) values.push_back(port.value);
  return values;
}

}  // namespace

Values Interface::InputValues() const { return ValuesOf(inputs); }

Values Interface::OutputValues() const { return ValuesOf(outputs); }

ValueSet Interface::Cut() const {
  const Values values = InputValues();
  return {values.begin(), values.end()};
}

bool Interface::HasPortNamed(const std::string& onnx_name) const {
  return std::ranges::count(inputs, onnx_name, &Port::onnx_name) +
             std::ranges::count(outputs, onnx_name, &Port::onnx_name) >
         0;
}

std::vector<Node*> Interface::NeededNodes(Edges edges) const {
  const ValueSet cut = Cut();
  std::vector<Node*> roots = Producers(OutputValues(), cut);
  if (edges == Edges::kDataAndControl) std::ranges::copy(calls, std::back_inserter(roots));
  return Upstream(roots, edges, cut);
}

ValueSet Interface::NeededValues() const { return ValuesReadBy(NeededNodes()); }

ValueSet Interface::ValuesReadBy(const std::vector<Node*>& needed) const {
  ValueSet read(needed.size());
  for (const Port& output : outputs) read.insert(output.value);
  for (const Node* node : needed) read.insert(node->inputs().begin(), node->inputs().end());
  return read;
}

std::vector<Port> PortsFor(const Values& values) {
  std::vector<Port> ports;
  for (Value* value : values) ports.push_back({{value->name, {}}, value, value->name});
  return ports;
}

std::vector<Port> WithoutState(std::vector<Port> ports) {
  std::erase_if(ports, [](const Port& port) { return port.is_state; });
  return ports;
}

std::vector<std::string> NamesOf(const std::vector<Port>& ports) {
  std::vector<std::string> names;
  names.reserve(ports.size());
  for (const Port& port : ports) names.push_back(port.spec.name);
  return names;
}

std::vector<std::string> NamesOf(const Values& values) { return NamesOf(PortsFor(values)); }

}  // namespace tf2onnx
