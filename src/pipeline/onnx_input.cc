#include "pipeline/onnx_input.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "handlers/onnx/arguments.h"
#include "ir/tensor_spec.h"
#include "pipeline/tally.h"

namespace tf2onnx {
namespace {

Value* FindValue(const OnnxModel& model, const std::string& name, std::string_view flag) {
  std::vector<std::string> names;
  for (const Node& node : model.graph->nodes()) {
    for (Value* value : node.outputs()) {
      if (value->name == name) return value;
      names.push_back(value->name);
    }
  }
  const std::vector<std::string> nearest = NearestNames(name, names);
  FailUsage(flag, ": ", model.path, " has no value ", name,
            nearest.empty() ? "; 'inspect' lists them" : "; did you mean " + ListOf(nearest) + "?");
}

void AddPort(std::vector<OnnxPort>& ports, Value* value, std::string_view flag) {
  if (std::ranges::count(ports, value, &OnnxPort::value) > 0)
    FailUsage(flag, " names ", value->name, " twice");
  ports.push_back({value, value->name, value->type});
}

void MarkChannelsLast(std::vector<OnnxPort>& ports, const std::vector<std::string>& names,
                      std::string_view flag) {
  for (const std::string& name : SplitList(names, flag)) {
    const auto port = std::ranges::find(ports, name, &OnnxPort::name);
    if (port != ports.end()) {
      port->as_channels_last = true;
      continue;
    }
    std::vector<std::string> known;
    known.reserve(ports.size());
    for (const OnnxPort& each : ports) known.push_back(each.name);
    FailUsage(flag, ": ", name, " is not one of ", ListOf(known));
  }
}

// Found by lowering what is above it.
Type TypeAtCut(const OnnxModel& model, Value* value) {
  OnnxInterface above = {.outputs = {{value, value->name}}};
  for (Value* input : model.inputs) above.inputs.push_back({input, input->name, input->type});
  LoweredOnnx lowered = LowerOnnx(above);
  if (!lowered.types.contains(value))
    FailUnsupported("--inputs: the type of ", value->name,
                    " can't be found, as a node above it is not supported");
  Type type = lowered.types.at(value);
  for (int64_t axis = 0; type.shape && axis < std::ssize(*type.shape); ++axis) {
    if (!(*type.shape)[axis].is_static()) (*type.shape)[axis] = Dim();
  }
  return type;
}

bool HasFreeBatch(const OnnxPort& port) {
  return port.type.shape && !port.type.shape->empty() && !port.type.shape->front().is_static();
}

// Beside an input with a free batch, one of fixed length is a list of settings and stays as it is.
void ApplyBatch(OnnxInterface& interface, int64_t batch, const std::vector<TensorSpec>& specs,
                const Log& log) {
  if (batch < 1) FailUsage("--batch must be 1 or more");
  const bool has_free_batch = std::ranges::any_of(interface.inputs, HasFreeBatch);
  for (size_t i = 0; i < interface.inputs.size(); ++i) {
    OnnxPort& port = interface.inputs[i];
    Shape& shape = port.type.shape;
    if (!shape) log.Warn("--batch can't apply to ", port.name, ", whose rank is unknown");
    if (!shape || shape->empty() || shape->front().Is(batch)) continue;
    if (shape->front().is_static() && (has_free_batch || (i < specs.size() && specs[i].sizes))) {
      log.Notice("--batch leaves ", port.name, " with its fixed shape ", ToString(shape));
    } else {
      shape->front() = batch;
    }
  }
}

// Spelling would find them, but it needs a whole graph.
void AddOpsThatTfliteLacks(const OnnxInterface& interface, std::vector<OnnxProblem>& problems) {
  const auto& entries = OnnxRegistry::BuiltIn().entries();
  absl::flat_hash_set<std::string> failed;
  for (const OnnxProblem& problem : problems) failed.insert(problem.node);
  for (const Node* node : interface.NeededNodes()) {
    if (entries.contains(node->op) && !entries.at(node->op).is_in_tflite &&
        !failed.contains(node->name))
      problems.push_back(
          {node->name, node->op, {ErrorKind::kUnsupported, "not supported in TFLite"}});
  }
}

Tally TallyOf(const std::vector<OnnxProblem>& problems, std::initializer_list<ErrorKind> kinds) {
  Tally tally;
  for (const auto& [node, op, error] : problems) {
    if (std::ranges::count(kinds, error.kind()) > 0) tally.Add(op, error.what(), node);
  }
  return tally;
}

}  // namespace

OnnxInterface ChooseInterface(const OnnxModel& model, const ExportOptions& options,
                              const Log& log) {
  OnnxInterface interface;
  for (const std::string& name : SplitList(options.outputs, "--outputs")) {
    AddPort(interface.outputs, FindValue(model, name, "--outputs"), "--outputs");
    // So that its node knows that it is needed.
    model.graph->AddOutput(name, interface.outputs.back().value);
  }
  absl::flat_hash_set<const Value*> listed;
  for (Value* value : options.outputs.empty() ? model.graph->outputs() : Values{}) {
    if (listed.insert(value).second) interface.outputs.push_back({value, value->name});
  }
  const std::vector<TensorSpec> specs = ParseTensorSpecs(options.inputs, "--inputs");
  for (const TensorSpec& spec : specs) {
    Value* value = FindValue(model, spec.name, "--inputs");
    AddPort(interface.inputs, value, "--inputs");
    Type& type = interface.inputs.back().type;
    if (value->producer()->op != "Placeholder") type = TypeAtCut(model, value);
    if (!spec.sizes) continue;
    const Shape given = spec.ResolveShape(interface.symbols);
    if (!Compatible(given, type.shape))
      log.Notice(spec.name, " has the shape ", ToString(type.shape), " in the file; using ",
                 ToString(given, &interface.symbols));
    type.shape = given;
  }
  const std::vector<Node*> nodes = interface.NeededNodes();
  const absl::flat_hash_set<const Node*> needed(nodes.begin(), nodes.end());
  const bool is_whole =
      options.outputs.empty() && std::ranges::all_of(interface.inputs, [](const OnnxPort& port) {
        return port.value->producer()->op == "Placeholder";
      });
  listed.clear();
  for (const OnnxPort& port : interface.inputs) listed.insert(port.value);
  for (Value* input : model.inputs) {
    if (!listed.contains(input) && (is_whole || needed.contains(input->producer())))
      interface.inputs.push_back({input, input->name, input->type});
  }
  if (options.batch) ApplyBatch(interface, *options.batch, specs, log);
  MarkChannelsLast(interface.inputs, options.inputs_as_nhwc, "--inputs-as-nhwc");
  MarkChannelsLast(interface.outputs, options.outputs_as_nhwc, "--outputs-as-nhwc");
  return interface;
}

TensorInfo DescribeInput(const OnnxPort& port, const OnnxInterface& interface) {
  TensorInfo info = ToTensorInfo(port.name, port.type, &interface.symbols);
  const auto* names =
      port.value->producer()->attributes.GetIf<std::vector<std::string>>(kSizeNames);
  if (!info.shape || names == nullptr || names->size() != info.shape->size()) return info;
  for (size_t axis = 0; axis < names->size(); ++axis) {
    Dimension& dimension = (*info.shape)[axis];
    if (dimension.size < 0 && dimension.name.empty()) dimension.name = (*names)[axis];
  }
  return info;
}

Runtime TargetOf(ExportFormat format) {
  return format == ExportFormat::kTflite ? Runtime::kLiteRt : Runtime::kTensorFlow;
}

void RetargetOnnx(const OnnxInterface& interface, Runtime target, bool optimize,
                  LoweredOnnx& lowered, const std::function<void(std::string_view)>& changed_by) {
  if (!lowered.problems.empty()) {
    if (target == Runtime::kLiteRt) AddOpsThatTfliteLacks(interface, lowered.problems);
    return;
  }
  const std::vector<TargetObstacle> obstacles =
      Retarget(*lowered.graph, target, optimize, changed_by);
  if (obstacles.empty()) return;
  absl::flat_hash_map<std::string_view, std::string> op_by_node;
  std::vector<const Graph*> graphs = {interface.outputs[0].value->graph()};
  for (size_t i = 0; i < graphs.size(); ++i) {
    for (const Node& node : graphs[i]->nodes()) {
      op_by_node.emplace(node.name, node.op);
      for (const auto& [name, value] : node.attributes) {
        if (const auto* region = std::get_if<Region>(&value)) graphs.push_back(region->graph.get());
      }
    }
  }
  for (const auto& [node, error] : obstacles)
    lowered.problems.push_back({node, op_by_node[node], error});
}

std::vector<UnsupportedOp> UnsupportedOps(const std::vector<OnnxProblem>& problems) {
  return TallyOf(problems, {ErrorKind::kUnsupported, ErrorKind::kNotStatic}).groups;
}

Error DiagnoseOnnx(const std::string& heading, const OnnxInterface& interface,
                   const std::vector<OnnxProblem>& problems) {
  std::string text = heading;
  // The gravest cause comes first, and decides the exit code.
  std::optional<ErrorKind> gravest;
  const auto add = [&](std::initializer_list<ErrorKind> kinds, const char* before,
                       const std::string& after) {
    const std::string lines = TallyOf(problems, kinds).Lines();
    if (lines.empty()) return;
    absl::StrAppend(&text, before, lines, after);
    gravest = gravest.value_or(*kinds.begin());
  };
  add({ErrorKind::kInternal}, "", "");
  add({ErrorKind::kInvalidInput},
      "\nThese nodes are invalid, or don't fit the inputs' shapes:", "");
  add({ErrorKind::kUnsupported, ErrorKind::kNotStatic}, "\nUnsupported ops:",
      "\nCut them off with --inputs or --outputs; 'tf2onnx-cpp ops --to FORMAT' lists what is "
      "supported.");
  const auto needs_shape = [](const OnnxProblem& each) {
    return each.error.kind() == ErrorKind::kNotStatic;
  };
  if (std::ranges::any_of(problems, needs_shape) && !interface.inputs.empty()) {
    absl::StrAppend(&text, "\nIt may help to give the inputs' shapes, as in --inputs ",
                    ShellQuoted(interface.inputs[0].name + "[1,3,224,224]"), ".");
  }
  add({ErrorKind::kUsage}, "", "");
  return {gravest.value_or(ErrorKind::kInternal), text};
}

ExportOptions OnnxOptionsOf(const Source& source) {
  for (const auto& [flag, is_set] : {std::pair("--checkpoint", !source.checkpoint.empty()),
                                     {"--tag", source.tag.has_value()},
                                     {"--signature_def", source.signature_def.has_value()},
                                     {"--concrete_function", source.concrete_function.has_value()},
                                     {"--use-graph-names", source.use_graph_names},
                                     {"--constant", !source.constants.empty()},
                                     {"--use_default", !source.use_default.empty()},
                                     {"--ignore_default", !source.ignore_default.empty()},
                                     {"--inference-mode", source.inference_mode},
                                     {"--expose-state", source.expose_state},
                                     {"--reset-state", source.reset_state}}) {
    if (is_set) FailUsage(flag, " does not apply where the source is an ONNX model; leave it out");
  }
  return {.inputs = source.inputs,
          .outputs = source.outputs,
          .batch = source.batch,
          .patch = source.patch};
}

}  // namespace tf2onnx
