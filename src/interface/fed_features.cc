#include "interface/fed_features.h"

#include <algorithm>
#include <map>

#include "base/printable.h"
#include "base/text.h"
#include "ir/feature_parts.h"

namespace tf2onnx {
namespace {

bool IsRead(const ParsedFeature& feature, const ValueSet& needed) {
  return std::ranges::any_of(feature.tensors, [&](const Value* v) { return needed.contains(v); });
}

bool TakeSameInputs(const ParsedFeature& a, const ParsedFeature& b) {
  return a.dtype == b.dtype && a.is_dense() == b.is_dense() &&
         (!a.is_dense() || (a.form == b.form && a.shape == b.shape));
}

bool HoldSameElements(const Tensor& a, const Tensor& b) {
  return a.dtype() == DType::kString ? a.strings() == b.strings()
                                     : a.Read().view() == b.Read().view();
}

// A parser that the outputs don't need has no say.
std::vector<FedFeature::Reading> ReadingsOf(const SerializedExamples& examples,
                                            const ValueSet& needed) {
  std::vector<FedFeature::Reading> readings;
  for (const auto& [node, takes_batch] : examples.parsers) {
    try {
      for (ParsedFeature& parsed : FeaturesOf(*node))
        readings.push_back({std::move(parsed), takes_batch});
    } catch (const Error&) {
      if (std::ranges::any_of(node->outputs(), [&](const Value* v) { return needed.contains(v); }))
        throw;
    }
  }
  std::ranges::stable_partition(readings,
                                [&](const auto& each) { return IsRead(each.parsed, needed); });
  return readings;
}

void AddReading(FedFeature& feature, FedFeature::Reading reading, bool is_read) {
  const ParsedFeature& parsed = reading.parsed;
  if (!TakeSameInputs(feature.parsed(), parsed)) {
    if (!is_read) return;
    FailUnsupported("the feature ", parsed.key, " is parsed in two forms, as ",
                    feature.parsed().tensors[0]->name, " and ", parsed.tensors[0]->name,
                    ", so it can't be one input; name the tensors of one form in --inputs");
  }
  const bool has_same_default = feature.default_value && parsed.default_value &&
                                HoldSameElements(*feature.default_value, *parsed.default_value);
  feature.is_required = feature.is_required || parsed.is_required;
  if (!has_same_default && !is_read && feature.default_value) return;
  if (!has_same_default) feature.default_value.reset();
  feature.readings.push_back(std::move(reading));
}

// An ONNX name may hold any text, but a runtime's API takes neither a NUL nor invalid UTF-8.
std::string InputNameFor(const ParsedFeature& feature) {
  return feature.key.empty() ? "feature" : Escaped(feature.key);
}

class FeaturePortMaker {
 public:
  FeaturePortMaker(FedFeature& feature, std::string batch, NamePool& names, Graph& graph)
      : feature_(feature), batch_(std::move(batch)), names_(names), graph_(graph) {}

  void Run(const std::string& name) {
    const ParsedFeature& parsed = feature_.parsed();
    const bool is_batch = !feature_.examples->shape.empty();
    std::vector<std::string> sizes;
    if (parsed.form != ParsedFeature::Form::kFixed) sizes.emplace_back("-1");
    for (const int64_t size : parsed.shape) sizes.push_back(absl::StrCat(size));
    Add(name, "values", is_batch && parsed.is_dense(), sizes);
    if (!parsed.is_dense() && parsed.has_steps)
      Add(names_.Take(name + "_lengths"), "lengths", false, {"-1"});
    if (is_batch && (parsed.has_steps || !parsed.is_dense())) {
      const char* part = parsed.has_steps ? "steps" : "lengths";
      Add(names_.Take(absl::StrCat(name, "_", part)), part, true, {});
    }
  }

 private:
  void Add(const std::string& name, const std::string& part, bool has_batch_axis,
           std::vector<std::string> sizes) {
    const ParsedFeature& parsed = feature_.parsed();
    const SerializedExamples& examples = *feature_.examples;
    Port& port = feature_.ports.emplace_back();
    port.default_value = feature_.default_value;
    if (has_batch_axis) sizes.insert(sizes.begin(), batch_);
    if (has_batch_axis && port.default_value) {
      // The default has one row, so this size must not be taken for that of the other inputs.
      if (std::ranges::count(examples.shape, -1) > 0) sizes[0] = "-1";
      Ints shape = parsed.shape;
      shape.insert(shape.begin(), 1);
      port.default_value = port.default_value->Reshaped(shape);
    }
    port.spec = {name, sizes};
    port.written_name = name;
    Symbols scratch;
    Type type = {part == "values" ? parsed.dtype : DType::kInt64, port.spec.ResolveShape(scratch)};
    std::ranges::replace_if(*type.shape, &Dim::is_symbolic, Dim());
    Node* node = graph_.AddNode("Placeholder", name, {});
    node->attributes = {{"dtype", type.dtype}, {"shape", type.shape}};
    FeaturePart{examples.tensor->name, examples.shape,     parsed.key,     part,
                parsed.has_steps,      !parsed.is_dense(), has_batch_axis, feature_.is_required}
        .WriteTo(*node);
    port.value = node->AddOutput(type);
    port.value->name = name;
  }

  FedFeature& feature_;
  std::string batch_;
  NamePool& names_;
  Graph& graph_;
};

}  // namespace

std::vector<FedFeature> GatherFeatures(const std::vector<SerializedExamples>& all_examples,
                                       const ValueSet& needed) {
  std::vector<FedFeature> features;
  for (const SerializedExamples& examples : all_examples) {
    const int64_t first = std::ssize(features);
    std::map<std::pair<std::string, bool>, size_t> positions;
    for (FedFeature::Reading& reading : ReadingsOf(examples, needed)) {
      const ParsedFeature& parsed = reading.parsed;
      const bool is_read = IsRead(parsed, needed);
      const auto [position, is_new] =
          positions.emplace(std::pair(parsed.key, parsed.has_steps), features.size());
      if (is_new) {
        features.push_back(
            {&examples, {reading}, is_read, parsed.default_value, parsed.is_required});
      } else {
        AddReading(features[position->second], std::move(reading), is_read);
      }
    }
    std::ranges::stable_sort(features.begin() + first, features.end(), NaturalLess,
                             [](const FedFeature& each) -> auto& { return each.parsed().key; });
  }
  return features;
}

void AddFeaturePorts(std::vector<FedFeature>& features, NamePool names, Graph& graph) {
  // The keys choose first, so that no name that we make up displaces one.
  std::vector<std::string> own(features.size());
  for (size_t i = 0; i < features.size(); ++i) {
    const std::string name = InputNameFor(features[i].parsed());
    if (!names.Has(name)) own[i] = names.Take(name);
  }
  NamePool batch_names;
  std::map<const SerializedExamples*, std::string> batches;
  for (size_t i = 0; i < features.size(); ++i) {
    const SerializedExamples& examples = *features[i].examples;
    std::string& batch = batches[&examples];
    if (batch.empty() && std::ranges::count(examples.shape, -1) == 0)
      batch = absl::StrCat(ElementCount(examples.shape));
    if (batch.empty() && examples.shape.size() == 1) batch = examples.batch_name;
    if (batch.empty()) batch = batch_names.Take(examples.shape.size() == 1 ? "batch" : "rows");
    if (own[i].empty()) own[i] = names.Take(InputNameFor(features[i].parsed()) + "_feature");
    FeaturePortMaker(features[i], batch, names, graph).Run(own[i]);
  }
}

}  // namespace tf2onnx
