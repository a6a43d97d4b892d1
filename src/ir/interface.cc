#include "ir/interface.h"

#include <algorithm>

#include "ir/axes.h"

namespace tf2onnx {
namespace {

Values ValuesOf(const std::vector<Port>& ports) {
  Values values;
  for (const Port& port : ports) values.push_back(port.value);
  return values;
}

}  // namespace

Ints Port::AxesAtRank(int64_t rank) const {
  if (layout == Layout::kAsInSource) return Iota(0, rank);
  return layout == Layout::kChannelsFirst ? ToChannelsFirst(rank) : ToChannelsLast(rank);
}

// State comes last among both the inputs and the outputs, in the same order.
std::vector<StatePorts> Interface::State() const {
  std::vector<StatePorts> state;
  for (size_t back = std::ranges::count(outputs, true, &Port::is_state); back > 0; --back)
    state.push_back({inputs.size() - back, outputs.size() - back});
  return state;
}

Values Interface::InputValues() const { return ValuesOf(inputs); }

Values Interface::OutputValues() const { return ValuesOf(outputs); }

ValueSet Interface::Cut() const {
  const Values values = InputValues();
  return {values.begin(), values.end()};
}

bool Interface::HasPortNamed(const std::string& written_name) const {
  return std::ranges::count(inputs, written_name, &Port::written_name) +
             std::ranges::count(outputs, written_name, &Port::written_name) >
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

Declaration Declare(std::string name, const Type& type, const Symbols* symbols) {
  Declaration declaration = {std::move(name), type.dtype};
  if (!type.shape) return declaration;
  declaration.shape.emplace();
  for (const Dim& dim : *type.shape) {
    declaration.shape->push_back({dim.is_static() ? dim.value() : -1,
                                  symbols != nullptr ? symbols->NameOf(dim).value_or("") : ""});
  }
  return declaration;
}

Declaration Declare(const Port& port, const Type& type, const Symbols& symbols, const Ints& axes) {
  Declaration declaration = Declare(port.written_name, type, &symbols);
  const auto* names =
      port.value->producer()->attributes.GetIf<std::vector<std::string>>(kSizeNames);
  if (!type.shape || names == nullptr || names->size() != type.shape->size()) return declaration;
  for (size_t axis = 0; axis < names->size(); ++axis) {
    Declaration::Size& size = (*declaration.shape)[axis];
    if (size.value < 0 && size.name.empty()) size.name = (*names)[axes.empty() ? axis : axes[axis]];
  }
  return declaration;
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
