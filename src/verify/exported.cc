// `verify` for the way back. ONNX Runtime gives the reference, and every array has ONNX's name and
// layout. The Python side finds the layers in the exported model by their labels.
#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"
#include "base/file_kind.h"
#include "base/file_system.h"
#include "emitter/tensorflow/saved_model_folder.h"
#include "emitter/tensorflow/tensorflow_writer.h"
#include "emitter/tensorflow/tf_names.h"
#include "ir/regions.h"
#include "ir/traversal.h"
#include "onnx_ops/op_traits.h"
#include "pipeline/onnx_input.h"
#include "pipeline/open_model.h"
#include "verify/input_domain.h"
#include "verify/plan.h"
#include "verify/python_side.h"
#include "verify/quantized_sources.h"
#include "verify/verification.h"

namespace tf2onnx {
namespace {

Pairing PairingOf(const Outline& onnx, const SourceModel& model, const Interface& interface,
                  const Lowered& lowered, bool has_halves) {
  absl::flat_hash_map<std::string_view, Value*> values;
  for (const Node& node : model.graph->nodes()) {
    for (Value* value : node.outputs()) values[value->name] = value;
  }
  const NodeSet rounded = NodesAfterRounding(interface);
  const auto paired = [&](const Value* value) {
    const Node& node = *value->producer();
    const std::string op = node.op == "Placeholder" ? "" : node.op;
    PairedValue result = {
        {value->name, op.empty() ? "" : node.name, op, node.name, value->name}, value, op};
    result.declaration = Declare(value->name, lowered.TypeOf(*value));
    if (has_halves) result.precision = DType::kFloat16;
    if (rounded.contains(&node)) result.precision = DType::kInt8;
    return result;
  };
  Pairing pairing = {.isolates_layers = !rounded.empty()};
  absl::flat_hash_map<const Value*, size_t> places;
  for (const Outline::Result& result : onnx.results) {
    if (result.name.empty() || !values.contains(result.name)) continue;
    places[values.at(result.name)] = pairing.results.size();
    PairedValue& value = pairing.results.emplace_back(paired(values.at(result.name)));
    if (result.precision != DType::kFloat32 && value.precision != DType::kInt8)
      value.precision = result.precision;
    value.depth = result.depth;
  }
  // ONNX Runtime is fed all of the file's inputs, whichever the export kept.
  for (const Signature::Entry& input : model.signatures[0].inputs) {
    Value* value = values.at(input.tensor);
    pairing.inputs.emplace_back(paired(value)).declaration =
        lowered.DeclarePorts(PortsFor({value}))[0];
  }
  for (const Port& port : interface.outputs)
    pairing.outputs.push_back(places.contains(port.value) ? pairing.results[places.at(port.value)]
                                                          : paired(port.value));
  return pairing;
}

// Only a Dropout with a third input can be in training mode.
bool MayDraw(const Node& node) {
  return IsRandom(node.op) || (node.op == "Dropout" && node.optional_input(2) != nullptr);
}

bool IsTableOfBytes(const Node& node) {
  return node.op == "Constant" && node.output()->rank() >= 2 &&
         (node.output()->dtype() == DType::kInt8 || node.output()->dtype() == DType::kUInt8);
}

// What exported.py reads.
Json ExportJson(const ExportOptions& options, const Interface& interface) {
  Json json = {{"format", NameOf(*options.to)}, {"is_quantized", options.quantize.has_value()}};
  TfNamePool pool;
  for (const auto& [side, ports] :
       {std::pair("inputs", &interface.inputs), {"outputs", &interface.outputs}}) {
    json[side] = Json::object();
    for (const Port& port : *ports)
      json[side][port.written_name] = {{"tensor", pool.Take(port.written_name) + ":0"},
                                       {"is_channels_last", port.layout == Layout::kChannelsLast}};
  }
  std::vector<std::string> names(interface.inputs.size());
  std::ranges::transform(interface.inputs, names.begin(), &Port::written_name);
  const std::vector<std::string> keys = SignatureKeys(names);
  for (size_t i = 0; i < keys.size(); ++i) json["inputs"][names[i]]["key"] = keys[i];
  return json;
}

std::vector<std::string> NodesAbove(const Verification& verification, const Pairing& pairing) {
  absl::flat_hash_set<std::string_view> compared;
  for (const Comparison& layer : verification.layers) compared.insert(layer.value.name);
  ValueSet known;
  Node* last = nullptr;
  for (const PairedValue& value : pairing.results) {
    if (value.origin.name == verification.first_divergence->layer.value.name)
      last = value.tensor->producer();
    if (compared.contains(value.origin.name)) known.insert(value.tensor);
  }
  std::vector<std::string> names;
  for (const Node* node : Upstream({last}, Edges::kData, known)) {
    if (!node->inputs().empty()) names.push_back(node->name);
  }
  return names;
}

}  // namespace

std::optional<ExportFormat> FormatOfExport(const std::string& path) try {
  const bool is_folder = IsFolder(path);
  const std::string name = is_folder ? SavedModelFolder::FileIn(path) : path;
  if (KindOfFile(name) != FileKind::kFile) return std::nullopt;
  const std::string head = FirstBytes(name, kMarkedBytes);
  if (head.size() > 4 && head.substr(4).starts_with("TFL3")) return ExportFormat::kTflite;
  if (!absl::StrContains(head, kOnnxValuesAttribute)) return std::nullopt;
  return is_folder || BaseName(path) == "saved_model.pb" ? ExportFormat::kSavedModel
                                                         : ExportFormat::kGraphDef;
} catch (const Error&) {
  return std::nullopt;
}

Verification VerifyExport(const ExportOptions& options, const ComparisonOptions& comparison,
                          bool is_fresh, CommandRun& run) {
  const PythonSide python(comparison.python, run.log);
  const Source source = {.path = options.model};
  const std::unique_ptr<SourceModel> model = OpenModel(kOnnxInput, source, Log());
  run.files.ReadsModel(model->files);
  run.files.FailOnClash();
  const Log notes = is_fresh ? Log() : run.log;
  const Interface interface =
      kOnnxInput.prepare(*model, source, InterfaceRequestOf(options), notes);
  for (const Port& port : interface.inputs) {
    if (port.value->producer()->op != "Placeholder")
      FailUnsupported("ONNX Runtime can't be fed ", port.written_name,
                      ", which is no input of the model; verify without that cut");
  }
  const Lowered lowered =
      LowerAt(kNewestOpset, interface, {.emitter = &EmitterOf(*options.to)}, notes);
  Outline onnx = ReadOutline(options.model);
  onnx.is_ours = true;
  onnx.path = options.output;
  const Pairing pairing = PairingOf(onnx, *model, interface, lowered, options.fp16);

  Json plan = PlanOf(onnx, nullptr, pairing, comparison);
  plan["may_be_random"] = HasNode(*model->graph, MayDraw);
  plan["has_fixed_draws"] = false;
  plan["exported"] = ExportJson(options, interface);
  plan["exported"]["has_quantized_source"] =
      FindQuantizedNode(interface) != nullptr || HasNode(*lowered.graph, IsTableOfBytes);
  plan["exported"]["inner_outputs"] = Json::array();
  for (const Port& port : interface.outputs) {
    if (std::ranges::count(onnx.outputs, port.written_name, &Declaration::name) == 0)
      plan["exported"]["inner_outputs"].push_back(port.written_name);
  }
  for (size_t i = 0; i < pairing.inputs.size(); ++i)
    plan["inputs"][i]["domain"]["limit"] =
        OrNull(DomainOf(*pairing.inputs[i].tensor, lowered).limit);
  if (!is_fresh) run.report.opset = model->opset;
  return Compare(
      python, plan, {"--onnx=" + options.model, "--graph=" + options.output}, pairing, comparison,
      run, [&](const Verification& verification) { return NodesAbove(verification, pairing); });
}

}  // namespace tf2onnx
