#include "pipeline/inspection.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "base/input_watch.h"
#include "base/text.h"
#include "interface/patch.h"
#include "ir/printer.h"
#include "pipeline/causes.h"
#include "pipeline/diagnosis.h"
#include "pipeline/gpu_fit.h"
#include "pipeline/open_model.h"
#include "pipeline/report.h"

namespace tf2onnx {
namespace {

NodeInfo DescribeNode(const Node& node) {
  NodeInfo info = {node.name, node.op};
  for (const Value* input : node.inputs())
    info.inputs.push_back(input != nullptr ? input->name : "");
  for (const Node* before : node.control_inputs) info.inputs.push_back("^" + before->name);
  for (const auto& [name, value] : node.attributes) {
    if (!name.starts_with('_'))
      info.attributes[name] = std::holds_alternative<Region>(value) ? "graph" : ToString(value);
  }
  if (const Quantization* quantization =
          node.output_count() > 0 ? node.output()->quantization.get() : nullptr) {
    info.attributes["output_scale"] = ToString(quantization->scale);
    info.attributes["output_zero_point"] = ToString(quantization->zero);
  }
  return info;
}

std::vector<Node*> MatchingNodes(Graph& graph, const std::optional<std::string>& pattern) {
  std::vector<Node*> matches;
  for (Node& node : graph.nodes()) {
    if (pattern && (MatchesPattern(*pattern, node.name) || MatchesPattern(*pattern, node.op))) {
      matches.push_back(&node);
    }
  }
  return matches;
}

// A model may suit the first of its emitters, and not one that writes for another runtime.
void AssessOtherRuntimes(const InputFormat& format, const Interface& interface,
                         Inspection& inspection) {
  for (const Emitter* other : format.emitters) {
    if (other->runtime == format.emitters[0]->runtime) continue;
    const Translation translation = Translate(interface, kDefaultOpset, {.emitter = other});
    inspection.gpu = GpuFitOf(interface, translation, {.emitter = other});
    for (const UnsupportedOp& each : UnsupportedOps(translation.problems)) {
      inspection.warnings.push_back(absl::StrCat("with --to ", absl::AsciiStrToLower(other->name),
                                                 ", ", each.op, " ", each.node,
                                                 " fails: ", each.reason));
    }
  }
}

// Fills in whether and how the model converts. `problems` are those of lowering it.
void Assess(const InputFormat& format, const Source& source, const SourceModel& model,
            const Interface& interface, Problems problems, Inspection& inspection) {
  RequireOutputs(model, interface);
  const FixedFlags flags = {.settings = {.emitter = format.emitters[0]},
                            .expose_state = source.expose_state};
  std::optional<Translation> lowest;
  if (problems.empty()) lowest = TranslateAtLowest(interface, kLowestOpset, flags.settings);
  if (problems.empty() && !lowest)
    problems = Translate(interface, kDefaultOpset, flags.settings).problems;
  const Refusal refusal = {interface, problems, flags};
  inspection.convert_command = format.command_for(source, model, inspection, refusal);
  if (lowest) {
    inspection.lowest_opset = model.opset.value_or(lowest->opset);
    AssessOtherRuntimes(format, interface, inspection);
  } else if (AreAboutOpset(problems)) {
    inspection.problem = DiagnoseOpset(model.path, refusal, kDefaultOpset, std::nullopt).what();
  } else {
    inspection.unsupported_ops = UnsupportedOps(problems);
    inspection.problem =
        Diagnose(absl::StrCat(model.path, " can't be ", format.verb, "."), format, refusal).what();
  }
}

void AddQuantizedPort(const Port& port, Inspection& inspection) {
  const Quantization* quantization = port.value->uniform_levels();
  if (quantization == nullptr) return;
  inspection.quantized_ports.push_back(
      {port.spec.name, quantization->scale.ToDoubles()[0], quantization->zero.ToInts()[0]});
}

std::vector<TensorInfo> DescribePorts(std::vector<Port> ports, const Lowered& lowered) {
  for (Port& port : ports) port.written_name = port.spec.name;
  return ToTensorInfos(lowered.DeclarePorts(ports));
}

}  // namespace

Inspection InspectModel(const InputFormat& format, const InspectOptions& options) {
  const Source& source = options.source;
  Inspection inspection;
  const Log log([&](Log::Level level, const std::string& text) {
    if (level == Log::Level::kWarning) inspection.warnings.push_back(Escaped(text));
  });
  const std::unique_ptr<SourceModel> model = OpenModel(
      format, source, Log(), [&](const Graph& graph) { format.count(graph, inspection); });
  ApplyPatch(source.patch, *model->graph, log);
  inspection.path = model->path;
  inspection.format = model->format_name;
  inspection.states_opset = model->opset.has_value();
  // Nodes are shown as the file has them, before the model is prepared.
  const std::vector<Node*> matches = MatchingNodes(*model->graph, options.node_pattern);
  for (const Node* node : matches) inspection.nodes.push_back(DescribeNode(*node));

  Interface interface;
  Lowered lowered = {std::make_unique<Graph>()};
  // A model that leaves the choice of a signature open is no mistake of the user's.
  bool is_users_mistake = source.signature_def.has_value();
  try {
    if (format.describe != nullptr) format.describe(*model, source, inspection);
    is_users_mistake = true;
    interface = format.prepare(*model, source, InterfaceRequestOf(source), log);
    is_users_mistake = false;
    const TranslationSettings settings = {.emitter = format.emitters[0]};
    lowered = LowerAt(kDefaultOpset, interface, settings, Log(), matches);
    // `convert` moves to a newer opset by itself.
    if (std::ranges::count(lowered.problems, ErrorKind::kWrongOpset, &Problem::kind) > 0)
      lowered = LowerAt(kNewestOpset, interface, settings, Log(), matches);
    Assess(format, source, *model, interface, lowered.problems, inspection);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kUsage && is_users_mistake) throw;
    inspection.problem = error.what();
  }

  inspection.inputs = DescribePorts(interface.inputs, lowered);
  inspection.outputs = DescribePorts(interface.outputs, lowered);
  inspection.metadata = interface.metadata;
  for (const auto* ports : {&interface.inputs, &interface.outputs}) {
    for (const Port& port : *ports) AddQuantizedPort(port, inspection);
  }
  inspection.state = StateOf(interface, inspection.inputs, inspection.outputs);
  for (size_t i = 0; i < matches.size(); ++i) {
    Values named = matches[i]->outputs();
    std::erase_if(named, [](const Value* output) { return output->name.empty(); });
    inspection.nodes[i].outputs = DescribePorts(PortsFor(named), lowered);
  }
  InputWatch::RequireNoChange();
  return inspection;
}

}  // namespace tf2onnx
