#include "verify/keras_plan.h"

#include <algorithm>
#include <set>

#include "absl/strings/strip.h"
#include "keras_ops/call_record.h"
#include "loader/keras/keras_model.h"
#include "verify/frameworks.h"

namespace tf2onnx {
namespace {

const KerasModel& KerasModelOf(const Reference& reference) {
  return dynamic_cast<const KerasModel&>(*reference.model);
}

Json PathJson(const std::vector<LayerPlace>& path) {
  return ArrayOf(path, [](const LayerPlace& at) { return Json::array({at.layer, at.call}); });
}

// The layer that keeps the state: the first one below it that Keras knows.
Json OwnerOf(const KerasModel& model, const KerasState& state) {
  Values reached = state.last->producer()->outputs();
  ValueSet seen(reached.begin(), reached.end());
  for (size_t i = 0; i < reached.size(); ++i) {
    if (const auto found = model.results.find(reached[i]); found != model.results.end())
      return PathJson(found->second.path);
    for (const Use& use : reached[i]->uses()) {
      std::ranges::copy_if(use.node->outputs(), std::back_inserter(reached),
                           [&](const Value* output) { return seen.insert(output).second; });
    }
  }
  return Json::array();
}

void AddStateOrigin(const KerasModel& model, const Value& tensor, Json& origin) {
  std::map<Json, int64_t> counts;
  for (const KerasState& state : model.states) {
    const Json owner = OwnerOf(model, state);
    const int64_t position = counts[owner]++;
    if (&tensor == state.first || &tensor == state.last)
      origin.update({{"variable", state.name}, {"path", owner}, {"position", position}});
  }
}

void AddKerasOrigin(const Reference& reference, const PairedValue& value, Json& origin) {
  const KerasModel& model = KerasModelOf(reference);
  const Value& tensor = *value.tensor;
  if (value.port != nullptr && value.port->is_state) {
    AddStateOrigin(model, tensor, origin);
    return;
  }
  if (const auto found = model.results.find(&tensor); found != model.results.end())
    origin.update({{"path", PathJson(found->second.path)}, {"output", found->second.output}});
  // A cut at one of the model's outputs is no output.
  const bool is_fed = value.origin.onnx_op.empty() && tensor.producer()->op != "Placeholder";
  if (value.port == nullptr || is_fed) return;
  const Signature& signature = model.signatures.at(0);
  const auto& entries = value.origin.onnx_op.empty() ? signature.inputs : signature.outputs;
  const auto entry = std::ranges::find(entries, tensor.name, &Signature::Entry::tensor);
  if (entry != entries.end()) origin["position"] = entry - entries.begin();
}

Json DescribeKeras(const Reference& reference, Json constants) {
  const KerasModel& model = KerasModelOf(reference);
  const std::vector<Signature::Entry>& inputs = model.signatures.at(0).inputs;
  for (const auto& [name, constant] : constants.items()) {
    Json& origin = constant["origin"] = {{"tensor", name}, {"dtype", constant["dtype"]}};
    const auto input = std::ranges::find(inputs, name, &Signature::Entry::tensor);
    if (input != inputs.end()) origin["position"] = input - inputs.begin();
    for (const auto& [value, result] : model.results) {
      if (value->name == name)
        origin.update({{"path", PathJson(result.path)}, {"output", result.output}});
    }
  }
  std::set<std::string> needed;
  const ValueSet cut = reference.interface.Cut();
  for (const Node* node : reference.interface.NeededNodes()) {
    for (const Value* output : node->outputs()) {
      const auto found = model.results.find(output);
      if (found != model.results.end() && !cut.contains(output))
        needed.insert(found->second.path.at(0).layer);
    }
  }
  std::vector<std::string> functions;
  for (const auto& [op, limits] : BuiltInHandlers().Ops(Dialect::kKeras, Runtime::kOnnxRuntime)) {
    if (op.starts_with(kTensorFlowFunctionPrefix))
      functions.emplace_back(absl::StripPrefix(op, kTensorFlowFunctionPrefix));
  }
  Json json = KerasSourceJson(model.path, model.version);
  json.update({{"constants", constants},
               {"needed", needed},
               {"functions", functions},
               {"inference_mode", reference.source.inference_mode}});
  return json;
}

// A runtime without 16-bit kernels gets a model that computes in float32 where Keras does not.
void NoteShortFloats(const Reference& reference, const Outline& /*onnx*/, Pairing& pairing) {
  for (const DType dtype : {DType::kFloat16, DType::kBFloat16}) {
    Values rounded;
    for (const Node* node : reference.interface.NeededNodes()) {
      std::ranges::copy_if(node->outputs(), std::back_inserter(rounded), [&](const Value* output) {
        return !node->inputs().empty() && reference.lowered.TypeOf(*output).dtype == dtype;
      });
    }
    NodeSet affected = Downstream(rounded);
    for (const Value* value : rounded) affected.insert(value->producer());
    for (auto* values : {&pairing.outputs, &pairing.results}) {
      for (PairedValue& value : *values) {
        if (value.tensor != nullptr && affected.contains(value.tensor->producer()))
          value.precision = dtype;
      }
    }
  }
}

}  // namespace

Json KerasSourceJson(const std::string& path, const std::optional<KerasVersion>& version) {
  return {
      {"path", path},
      {"version", version ? Ints{version->generation, version->release, version->fix} : Ints()}};
}

std::string KerasWeightsAmong(const std::vector<std::string>& files, const std::string& given) {
  if (!given.empty()) return given;
  // The index of sharded weights comes before the shards.
  for (const char* ending : {".weights.json", ".h5", ".hdf5"}) {
    for (size_t i = 1; i < files.size(); ++i) {
      if (files[i].ends_with(ending)) return files[i];
    }
  }
  return "";
}

constexpr Framework kKerasFramework = {
    .name = "Keras",
    .runs =
        [](const SourceModel& model) { return dynamic_cast<const KerasModel*>(&model) != nullptr; },
    .choose_signature = [](const SourceModel& model,
                           const Source& /*source*/) { return model.signatures.data(); },
    .note_precision = NoteShortFloats,
    .describe = DescribeKeras,
    .add_origin = AddKerasOrigin,
    .weights_of =
        [](const Reference& reference) {
          return KerasWeightsAmong(reference.model->files, reference.source.weights);
        }};

}  // namespace tf2onnx
