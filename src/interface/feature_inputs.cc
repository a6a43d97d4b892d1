#include "interface/feature_inputs.h"

#include <algorithm>
#include <span>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_join.h"
#include "base/printable.h"
#include "base/text.h"
#include "interface/feature_nodes.h"
#include "interface/fed_features.h"
#include "interface/tensor_index.h"
#include "ir/feature_parts.h"

namespace tf2onnx {
namespace {

using Replacements = std::vector<std::pair<Value*, Value*>>;

void SetGivenSizes(Port& port, const std::vector<std::string>& sizes, const Log& log) {
  Symbols symbols;
  port.spec.sizes = sizes;
  const Shape shape = port.spec.ResolveShape(symbols);
  const bool has_batch_axis = FeaturePart::Of(*port.value->producer())->has_batch_axis;
  Dims fitting = port.value->dims();
  if (has_batch_axis) fitting[0] = Dim();
  const auto is_kept = [](const Dim& own, const Dim& given) {
    return !own.is_static() || given.SameAs(own);
  };
  if (!std::ranges::equal(fitting, *shape, is_kept)) {
    FailUsage("--inputs: ", port.spec.name, " has the shape ", ToString(fitting),
              ", as its feature is parsed so; it can't have ", ToString(shape, &symbols));
  }
  if (port.default_value && has_batch_axis && shape->front().is_symbolic()) {
    log.Notice(port.spec.name,
               " loses its default, as its batch size has a name; with -1 it stays");
    port.default_value.reset();
  }
}

// A feature that --inputs names is kept even if no output needs it.
void ApplySpecs(std::vector<FedFeature>& features, const std::vector<TensorSpec>& specs,
                const Log& log) {
  absl::flat_hash_map<std::string_view, const TensorSpec*> by_name;
  for (const TensorSpec& spec : specs) {
    if (!by_name.emplace(spec.name, &spec).second)
      FailUsage("--inputs names ", spec.name, " twice");
  }
  for (FedFeature& feature : features) {
    const auto is_named = [&](const Port& port) { return by_name.contains(port.spec.name); };
    feature.is_needed = feature.is_needed || std::ranges::any_of(feature.ports, is_named);
    for (Port& port : feature.ports) {
      port.is_found = !feature.is_needed;
      if (is_named(port) && by_name[port.spec.name]->sizes)
        SetGivenSizes(port, *by_name[port.spec.name]->sizes, log);
    }
  }
}

// A padded feature list has its steps as an input only for the nodes that read them.
void LetUnreadStepsGo(FedFeature& feature, const ValueSet& needed) {
  if (!feature.parsed().is_dense() || feature.ports.size() < 2) return;
  feature.ports[1].is_found = std::ranges::none_of(feature.readings, [&](const auto& reading) {
    return reading.parsed.tensors.size() > 1 && needed.contains(reading.parsed.tensors[1]);
  });
}

FeatureTensors TensorsOf(const FedFeature& feature, FeatureNodes& nodes) {
  FeatureTensors tensors = {feature.ports[0].value};
  for (const Port& port : std::span(feature.ports).subspan(1)) {
    const bool is_steps = FeaturePart::Of(*port.value->producer())->part == "steps";
    (is_steps ? tensors.steps : tensors.lengths) = port.value;
  }
  return feature.examples->shape.empty() ? nodes.AsBatch(feature.parsed(), tensors) : tensors;
}

// One that must be fed tells. If all may be left out, those that are fed do.
Value* CountOfExamples(std::span<FedFeature> features, FeatureNodes& nodes) {
  const bool any_is_needed = std::ranges::any_of(features, &FedFeature::is_needed);
  const auto rows_of = [&](const FedFeature& feature) {
    return nodes.RowCountOf(TensorsOf(feature, nodes).ByRow());
  };
  for (const FedFeature& feature : features) {
    if (feature.is_needed == any_is_needed && !feature.ports[0].default_value)
      return rows_of(feature);
  }
  Value* count = nullptr;
  for (const FedFeature& feature : features) {
    if (feature.is_needed != any_is_needed) continue;
    count = count != nullptr ? nodes.CommonCount(count, rows_of(feature)) : rows_of(feature);
  }
  return count;
}

// The features are those of one tensor of Examples, whose stand-in comes last.
Replacements BuildReplacements(std::span<FedFeature> features, const ValueSet& cut, Graph& graph) {
  const SerializedExamples& examples = *features[0].examples;
  FeatureNodes whole(graph, examples.parsers[0].node->name);
  Value* count = CountOfExamples(features, whole);
  Replacements replacements;
  for (const FedFeature& feature : features) {
    FeatureNodes nodes(graph, feature.ports[0].spec.name);
    FeatureTensors tensors = TensorsOf(feature, nodes);
    if (feature.ports[0].default_value && !examples.shape.empty())
      tensors.values = nodes.WithRows(tensors.values, count, feature.parsed().shape);
    for (const auto& [parsed, is_batch] : feature.readings) {
      const Values made = nodes.AsParsed(parsed, tensors, is_batch);
      for (size_t i = 0; i < made.size(); ++i) {
        if (!cut.contains(parsed.tensors[i])) replacements.emplace_back(parsed.tensors[i], made[i]);
      }
    }
  }
  replacements.emplace_back(examples.tensor, whole.BlankExamples(count, examples.shape));
  return replacements;
}

// The features stand where their Examples stood. What --inputs names comes first, in its order.
std::vector<Port> WithFeaturePorts(const std::vector<Port>& inputs,
                                   const std::vector<FedFeature>& features,
                                   const std::vector<TensorSpec>& specs) {
  absl::flat_hash_map<std::string, size_t> places;
  for (size_t i = 0; i < specs.size(); ++i) places.emplace(specs[i].name, i);
  for (size_t i = 0; i < specs.size(); ++i) places.emplace(specs[i].name + ":0", i);
  const auto place_of = [&](const Port& port, size_t otherwise) {
    const auto found = places.find(port.spec.name);
    return found != places.end() ? found->second : otherwise;
  };
  std::vector<std::pair<size_t, Port>> placed;
  absl::flat_hash_map<const Value*, size_t> places_of_examples;
  for (const FedFeature& feature : features)
    places_of_examples[feature.examples->tensor] = specs.size() + inputs.size();
  for (size_t i = 0; i < inputs.size(); ++i) {
    const size_t place = place_of(inputs[i], specs.size() + i);
    if (places_of_examples.contains(inputs[i].value)) {
      places_of_examples[inputs[i].value] = place;
    } else {
      placed.emplace_back(place, inputs[i]);
    }
  }
  for (const FedFeature& feature : features) {
    for (const Port& port : feature.ports)
      placed.emplace_back(place_of(port, places_of_examples[feature.examples->tensor]), port);
  }
  std::ranges::stable_sort(placed, {}, &std::pair<size_t, Port>::first);
  std::vector<Port> ports;
  ports.reserve(placed.size());
  for (auto& [place, port] : placed) ports.push_back(std::move(port));
  // State stays last.
  std::ranges::stable_partition(ports, std::not_fn(&Port::is_state));
  return ports;
}

NamePool NamesOfOtherInputs(const Interface& interface,
                            const std::vector<SerializedExamples>& examples) {
  NamePool names;
  for (const Port& port : interface.inputs) {
    if (std::ranges::count(examples, port.value, &SerializedExamples::tensor) == 0)
      names.Take(port.written_name);
  }
  return names;
}

void DescribeFeatures(const std::vector<FedFeature>& features, const Log& log) {
  std::vector<std::string> optional;
  for (const FedFeature& feature : features) {
    const Port& port = feature.ports[0];
    const ParsedFeature& parsed = feature.parsed();
    if (!feature.is_needed) continue;
    if (port.default_value) optional.push_back(port.spec.name);
    if (port.spec.name != parsed.key)
      log.Warn("the input for the feature '", parsed.key, "' is called ", port.spec.name);
    if (parsed.form == ParsedFeature::Form::kFixed && !feature.is_required &&
        !feature.default_value)
      log.Warn(port.spec.name, " must be fed, as its feature has no single constant default");
  }
  if (!optional.empty()) log.Notice("these features may be left out: ", ListOf(optional));
}

absl::flat_hash_set<std::string> KeysOfAllFeatures(const Graph& graph, ValueSet& examples) {
  absl::flat_hash_set<std::string> keys;
  for (const Node& node : graph.nodes()) {
    if (!ParsesExamples(node)) continue;
    examples.insert(ExamplesBehind(node.input(0)));
    try {
      for (const ParsedFeature& feature : FeaturesOf(node)) keys.insert(Escaped(feature.key));
    } catch (const Error&) {
      continue;  // It is reported if an output needs the node.
    }
  }
  return keys;
}

void RequireAllFound(const std::vector<TensorSpec>& specs, const std::vector<std::string>& others,
                     const std::vector<FedFeature>& features) {
  std::vector<std::string> names;
  for (const FedFeature& feature : features) {
    for (const Port& port : feature.ports) names.push_back(port.spec.name);
  }
  absl::flat_hash_set<std::string> known(names.begin(), names.end());
  for (const TensorSpec& spec : ParseTensorSpecs(others, "--inputs")) known.insert(spec.name);
  for (const TensorSpec& spec : specs) {
    if (known.contains(spec.name)) continue;
    const std::vector<std::string> nearest = NearestNames(spec.name, names);
    FailUsage("--inputs: there is no feature or tensor ", spec.name,
              nearest.empty() ? "" : "; did you mean " + ListOf(nearest) + "?",
              names.empty() ? "" : "\n", names.empty() ? "" : "The features: " + ListOf(names, 20));
  }
}

}  // namespace

std::vector<std::string> InputsOtherThanFeatures(const std::vector<std::string>& inputs,
                                                 const Graph& graph, const Signature* signature) {
  std::vector<std::string> others;
  if (inputs.empty()) return others;
  ValueSet examples;
  const absl::flat_hash_set<std::string> keys = KeysOfAllFeatures(graph, examples);
  if (examples.empty()) return inputs;
  const TensorIndex index(graph);
  const auto is_other = [&](const std::string& name) {
    for (size_t i = 0; signature != nullptr && i < signature->inputs.size(); ++i) {
      const Signature::Entry& entry = signature->inputs[i];
      if (entry.key == name || entry.whole_key == name)
        return !keys.contains(name) || !examples.contains(index.Find(entry.tensor));
    }
    return !keys.contains(name) &&
           (index.Find(name, signature) != nullptr ||
            (signature != nullptr && FindEntry(signature->inputs, name) != nullptr));
  };
  for (const auto& [name, sizes] : ParseTensorSpecs(inputs, "--inputs")) {
    if (!is_other(name)) continue;
    others.push_back(EscapedForList(name) + (sizes ? "[" + absl::StrJoin(*sizes, ",") + "]" : ""));
  }
  return others;
}

FeatureInputs::FeatureInputs(Graph& graph, Interface& interface,
                             const std::vector<std::string>& named,
                             const std::vector<std::string>& named_others, const Log& log) {
  const ValueSet cut = interface.Cut();
  const ValueSet read = interface.NeededValues();
  ValueSet needed = read;
  for (const Value* input : cut) needed.erase(input);
  const std::vector<SerializedExamples> examples = FindExamples(interface);
  std::vector<FedFeature> features = GatherFeatures(examples, needed);
  AddFeaturePorts(features, NamesOfOtherInputs(interface, examples), graph);
  const std::vector<TensorSpec> specs = ParseTensorSpecs(named, "--inputs");
  RequireAllFound(specs, named_others, features);
  if (features.empty()) {
    log.Warn("--features-as-inputs has no effect, as the outputs need no parsed tf.Examples");
    return;
  }
  ApplySpecs(features, specs, log);
  for (FedFeature& feature : features) {
    LetUnreadStepsGo(feature, needed);
    values_of_features_.push_back(feature.ports[0].value);
  }
  DescribeFeatures(features, log);

  for (auto first = features.begin(); first != features.end();) {
    const auto end = std::find_if(first, features.end(), [&](const FedFeature& each) {
      return each.examples != first->examples;
    });
    std::ranges::copy(BuildReplacements({first, end}, cut, graph), std::back_inserter(replaced_));
    blank_examples_.push_back(replaced_.back().second);
    first = end;
  }
  interface.inputs = WithFeaturePorts(interface.inputs, features, specs);
  absl::flat_hash_map<const Value*, Value*> successors(replaced_.begin(), replaced_.end());
  for (Port& output : interface.outputs) {
    if (successors.contains(output.value)) output.value = successors[output.value];
  }
  for (const auto& [old, made] : replaced_) {
    // The blanks are not the Examples, so they don't take their name.
    if (std::ranges::count(blank_examples_, made) == 0) made->name = std::exchange(old->name, "");
    old->ReplaceUsesWith(made);
  }
  // The Examples may have been computed from an input, as by decoding base64.
  const ValueSet still_read = interface.NeededValues();
  for (Port& input : interface.inputs) {
    if (read.contains(input.value) && !still_read.contains(input.value)) input.is_found = true;
  }
}

void FeatureInputs::Check(const Interface& interface, const Log& log) const {
  RequireOnlyShapesRead(blank_examples_, interface);
  const ValueSet inputs = interface.Cut();
  Values unused = values_of_features_;
  std::erase_if(unused, [&](const Value* values) { return inputs.contains(values); });
  if (!unused.empty())
    log.Notice("the outputs don't read these features: ", ListOf(NamesOf(unused)));
}

void FeatureInputs::Undo() {
  for (const auto& [old, made] : std::exchange(replaced_, {})) {
    if (!made->name.empty()) old->name = made->name;
    made->ReplaceUsesWith(old);
  }
}

}  // namespace tf2onnx
