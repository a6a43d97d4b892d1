#include "interface/select_interface.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "base/printable.h"
#include "base/text.h"
#include "interface/tensor_index.h"
#include "tf_ops/op_roles.h"

namespace tf2onnx {
namespace {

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

std::string DescribeLikelyTensors(const Graph& graph, const OutputGuesser& guess_outputs) {
  const Values outputs = guess_outputs(graph, {});
  if (outputs.empty()) return "The graph has no likely outputs; was it frozen with the wrong ones?";
  const Values inputs = FindInputs(graph, outputs);
  return absl::StrCat("The graph's inputs: ", inputs.empty() ? "none" : ListOf(NamesOf(inputs)),
                      ". Its likely outputs: ", ListOf(NamesOf(outputs)), ".");
}

std::vector<std::string> KeysOf(const std::vector<Signature::Entry>& entries) {
  std::vector<std::string> keys;
  keys.reserve(entries.size());
  for (const Signature::Entry& entry : entries) keys.push_back(entry.key);
  return keys;
}

// Turns names, which are signature keys or tensor names, into ports.
class PortFinder {
 public:
  PortFinder(const Graph& graph, const Signature* signature, bool use_graph_names)
      : graph_(graph), signature_(signature), index_(graph), use_graph_names_(use_graph_names) {}

  std::vector<Port> Inputs(const std::vector<std::string>& texts) {
    return LookUp(texts, "--inputs", signature_ != nullptr ? signature_->inputs : no_entries_);
  }
  std::vector<Port> Outputs(const std::vector<std::string>& texts) {
    return LookUp(texts, "--outputs", signature_ != nullptr ? signature_->outputs : no_entries_);
  }

  Port PortOf(const Signature::Entry& entry) const {
    Value* value = index_.Find(entry.tensor);
    if (value == nullptr)
      FailInvalid("the signature's '", entry.key, "' is ", entry.tensor, ", which the graph lacks");
    return {{entry.key, {}},
            value,
            use_graph_names_ ? value->name : entry.key,
            entry.type.shape,
            entry.default_value};
  }

  // Reports all wrong names at once.
  void FailOnMisses(const OutputGuesser& guess_outputs) const {
    if (misses_.empty()) return;
    if (signature_ == nullptr)
      FailUsage(misses_.c_str(), DescribeLikelyTensors(graph_, guess_outputs).c_str());
    FailUsage(misses_.c_str(), "The inputs of ",
              signature_->is_implicit ? "the model" : "the signature ", signature_->name, ": ",
              ListOf(KeysOf(signature_->inputs), 20),
              ". Its outputs: ", ListOf(KeysOf(signature_->outputs), 20), ".");
  }

 private:
  // An ONNX file may have a name such as "y[0]", which is then not read as a shape.
  std::vector<TensorSpec> SpecsOf(const std::vector<std::string>& texts,
                                  std::string_view flag) const {
    std::vector<TensorSpec> specs;
    for (const std::string& name : SplitList(texts, flag)) {
      if (flag != "--outputs" || index_.Find(name) == nullptr) return ParseTensorSpecs(texts, flag);
      specs.push_back({name});
    }
    return specs;
  }

  std::vector<Port> LookUp(const std::vector<std::string>& texts, std::string_view flag,
                           const std::vector<Signature::Entry>& entries) {
    std::vector<Port> ports;
    absl::flat_hash_set<std::string> seen;
    for (const TensorSpec& spec : SpecsOf(texts, flag)) {
      std::vector<Port> named = PortsNamed(spec.name, entries);
      if (named.empty())
        absl::StrAppend(&misses_, flag, ": ", Escaped(index_.ExplainMissing(spec.name)), "\n");
      if (named.size() > 1 && spec.sizes) {
        FailUsage(flag, ": ", spec.name, " is sparse or ragged; give the shapes of its parts, ",
                  ListOf(NamesOf(named)));
      }
      for (Port& port : named) {
        port.spec.sizes = spec.sizes;
        if (!seen.insert(port.spec.name).second)
          FailUsage(flag, " names ", port.spec.name, " twice");
        ports.push_back(std::move(port));
      }
    }
    return ports;
  }

  // Several for a sparse or ragged tensor. A name from the signature's function stays the port's
  // name, as it does in Python tf2onnx.
  std::vector<Port> PortsNamed(const std::string& name,
                               const std::vector<Signature::Entry>& entries) const {
    std::vector<Port> ports;
    for (const Signature::Entry& entry : entries) {
      if (entry.key == name || entry.whole_key == name) ports.push_back(PortOf(entry));
    }
    if (!ports.empty()) return ports;
    if (const Signature::Entry* entry = FindEntry(entries, name)) {
      Port port = PortOf(*entry);
      const bool has_index = std::ranges::count(entry->function_names, name) > 0;
      port.written_name = port.spec.name = has_index ? name : name + ":0";
      return {port};
    }
    Value* value = index_.Find(name, signature_);
    return value != nullptr ? PortsFor({value}) : ports;
  }

  const Graph& graph_;
  const Signature* signature_;
  TensorIndex index_;
  bool use_graph_names_;
  std::vector<Signature::Entry> no_entries_;
  std::string misses_;
};

void NoteOrderOfKeys(const std::vector<Signature::Entry>& entries, std::string_view what,
                     const Log& log) {
  if (std::ranges::is_sorted(entries, {}, &Signature::Entry::whole_key) ||
      !std::ranges::is_sorted(entries, NaturalLess, &Signature::Entry::whole_key))
    return;
  log.Notice("the ", what, " are sorted with numbers by value (", ListOf(KeysOf(entries), 12),
             "); Python tf2onnx's byte order differs, so refer to them by name");
}

void AddInput(Interface& interface, Port port, bool is_found) {
  port.is_found = is_found;
  interface.inputs.push_back(std::move(port));
}

void Rename(std::vector<Port>& ports, const std::vector<std::string>& texts,
            std::string_view flag) {
  const std::vector<std::string> names = SplitList(texts, flag);
  if (names.empty()) return;
  // The ports for state come last, and may keep their names.
  const size_t own = std::ranges::count(ports, false, &Port::is_state);
  if (names.size() != ports.size() && names.size() != own) {
    FailUsage(flag, " has ", Counted(std::ssize(names), "name"), ", but needs one for each of ",
              ListOf(NamesOf(ports)));
  }
  absl::flat_hash_set<std::string> seen;
  for (size_t i = 0; i < names.size(); ++i) {
    if (!seen.insert(names[i]).second) FailUsage(flag, " has the name ", names[i], " twice");
    ports[i].written_name = names[i];
  }
}

// The port of an entry, whichever of its names the port was asked for by.
auto FindPortOf(const Signature::Entry& entry, std::vector<Port>& ports) {
  return std::ranges::find_if(ports, [&](const Port& port) {
    return port.spec.name == entry.key || port.spec.name == entry.tensor ||
           std::ranges::count(entry.function_names, port.spec.name) > 0;
  });
}

void SetLayout(Layout layout, std::vector<Port>& ports, const Signature& signature,
               const std::vector<Signature::Entry>& entries, const std::vector<std::string>& texts,
               std::string_view flag) {
  for (const std::string& name : SplitList(texts, flag)) {
    auto port = std::ranges::find_if(ports, [&](const Port& each) {
      return each.spec.name == name || each.spec.name == name + ":0";
    });
    if (port == ports.end()) port = std::ranges::find(ports, name, &Port::written_name);
    if (const Signature::Entry* entry = FindEntry(entries, name); entry && port == ports.end())
      port = FindPortOf(*entry, ports);
    if (port == ports.end()) {
      port = std::ranges::find(ports, absl::StrCat(signature.call, "/", name), &Port::written_name);
    }
    if (port == ports.end()) FailUsage(flag, ": ", name, " is not one of ", ListOf(NamesOf(ports)));
    port->layout = layout;
  }
}

// Each output of state is fed back as it is.
void GiveStateOneLayout(Interface& interface) {
  for (const auto& [input, output] : interface.State()) {
    interface.inputs[input].layout = interface.outputs[output].layout =
        std::max(interface.inputs[input].layout, interface.outputs[output].layout);
  }
}

// Two keys may share a tensor, and so a graph name.
void DropRepeatedNames(std::vector<Port>& ports) {
  absl::flat_hash_set<std::string> seen;
  std::erase_if(ports, [&](const Port& port) { return !seen.insert(port.written_name).second; });
}

void CheckNewNames(const Interface& interface) {
  absl::flat_hash_map<std::string_view, const Port*> inputs;
  for (const Port& input : interface.inputs) inputs.try_emplace(input.written_name, &input);
  for (const Port& output : interface.outputs) {
    const auto twin = inputs.find(output.written_name);
    if (twin == inputs.end() || twin->second->spec.name == output.spec.name) continue;
    if (twin->second->value != output.value) {
      FailUsage("an input and an output that differ would both be called ", output.written_name,
                "; change one with --rename-inputs or --rename-outputs");
    }
  }
}

}  // namespace

Interface SelectInterface(const Graph& graph, const Signature* signature, const FixedInputs& fixed,
                          const OutputGuesser& guess_outputs, const InterfaceRequest& request,
                          const Log& log) {
  if (request.batch && *request.batch < 1) FailUsage("--batch must be 1 or more");
  PortFinder finder(graph, signature, request.use_graph_names);
  if (request.use_graph_names && signature == nullptr)
    log.Warn("--use-graph-names has no effect, as no signature gives other names");
  Interface interface{{}, finder.Outputs(request.outputs), request.batch};
  const std::vector<Port> named_inputs = finder.Inputs(request.inputs);
  finder.FailOnMisses(guess_outputs);
  ValueSet named;
  for (const Port& port : named_inputs) {
    if (fixed.fixed.contains(port.value))
      log.Notice(port.spec.name, " is fixed, so it is no input");
    if (!named.insert(port.value).second) FailUsage("--inputs names ", port.value->name, " twice");
    AddInput(interface, port, false);
  }
  for (const Port& port : interface.outputs) {
    if (port.spec.sizes) {
      FailUsage("--outputs: a shape can't be given for ", port.spec.name,
                "; it follows from the shapes in --inputs");
    }
  }

  if (request.outputs.empty() && signature != nullptr) {
    for (const Signature::Entry& entry : signature->outputs)
      interface.outputs.push_back(finder.PortOf(entry));
    if (!signature->is_implicit) NoteOrderOfKeys(signature->outputs, "outputs", log);
  } else if (request.outputs.empty()) {
    interface.outputs = PortsFor(guess_outputs(graph, interface.InputValues()));
    if (interface.outputs.empty()) return interface;
    log.Notice("no --outputs given; using ", ListOf(NamesOf(interface.outputs)));
  }
  DropRepeatedNames(interface.outputs);

  if (signature != nullptr) {
    // A whole signature keeps even the inputs that it ignores, as its callers feed them.
    const auto is_cut = [](const Port& port) { return !IsPlaceholder(*port.value->producer()); };
    const bool is_whole = request.outputs.empty() &&
                          (signature->is_implicit ? std::ranges::none_of(named_inputs, is_cut)
                                                  : request.inputs.empty());
    for (const Signature::Entry& entry : signature->inputs)
      AddInput(interface, finder.PortOf(entry), !is_whole);
    if (request.inputs.empty() && !signature->is_implicit)
      NoteOrderOfKeys(signature->inputs, "inputs", log);
  } else if (request.inputs.empty()) {
    for (const Port& port : PortsFor(FindInputs(graph, interface.OutputValues())))
      AddInput(interface, port, true);
  }
  for (const Port& port : PortsFor(fixed.required)) AddInput(interface, port, true);
  ValueSet seen;
  std::erase_if(interface.inputs, [&](const Port& port) {
    return fixed.fixed.contains(port.value) || !seen.insert(port.value).second;
  });
  for (Port& port : interface.inputs) {
    if (std::ranges::count(fixed.required, port.value) > 0) port.default_value.reset();
  }
  return interface;
}

void SettleInputs(Interface& interface, const Signature* signature, const InterfaceRequest& request,
                  const Log& log) {
  const std::vector<Node*> order = interface.NeededNodes();
  const ValueSet needed = interface.ValuesReadBy(order);
  std::erase_if(interface.inputs,
                [&](const Port& port) { return port.is_found && !needed.contains(port.value); });
  std::vector<Port> found = interface.inputs;
  std::erase_if(found, std::not_fn(&Port::is_found));
  if (!found.empty() && (signature == nullptr || !signature->is_implicit)) {
    log.Notice(request.inputs.empty() ? "no --inputs given; using " : "the outputs also need ",
               ListOf(NamesOf(found)));
  }
  std::vector<std::string> defaults;
  for (const Node* node : order) {
    if (node->op == "PlaceholderWithDefault") defaults.push_back(node->name);
  }
  if (!defaults.empty())
    log.Notice("using the default of ", ListOf(defaults), "; to feed one, list it in --inputs");

  Rename(interface.inputs, request.rename_inputs, "--rename-inputs");
  Rename(interface.outputs, request.rename_outputs, "--rename-outputs");
  const Signature none;
  const Signature& names = signature != nullptr ? *signature : none;
  SetLayout(Layout::kChannelsFirst, interface.inputs, names, names.inputs, request.inputs_as_nchw,
            "--inputs-as-nchw");
  SetLayout(Layout::kChannelsFirst, interface.outputs, names, names.outputs,
            request.outputs_as_nchw, "--outputs-as-nchw");
  SetLayout(Layout::kChannelsLast, interface.inputs, names, names.inputs, request.inputs_as_nhwc,
            "--inputs-as-nhwc");
  SetLayout(Layout::kChannelsLast, interface.outputs, names, names.outputs, request.outputs_as_nhwc,
            "--outputs-as-nhwc");
  GiveStateOneLayout(interface);
  CheckNewNames(interface);
}

}  // namespace tf2onnx
