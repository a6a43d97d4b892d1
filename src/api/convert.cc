#include "tf2onnx/convert.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "api/boundary.h"
#include "api/diagnosis.h"
#include "api/frozen_graph.h"
#include "api/open_model.h"
#include "base/file_system.h"
#include "base/text.h"
#include "emitter/writer.h"
#include "onnx_ops/schema_loading.h"

namespace tf2onnx {
namespace {

Interface InterfaceOf(const ConvertOptions& options, SourceModel& model, const Log& log) {
  NormalizeRequest request = RequestOf(options.source);
  request.interface.inputs_as_nchw = options.inputs_as_nchw;
  request.interface.outputs_as_nchw = options.outputs_as_nchw;
  request.interface.rename_inputs = options.rename_inputs;
  request.interface.rename_outputs = options.rename_outputs;

  Interface interface = Normalize(model, request, log);
  RequireOutputs(model, interface);
  return interface;
}

Translation TranslateAtFittingOpset(const std::string& path, const Interface& interface,
                                    std::optional<int> opset, const TranslationSettings& settings,
                                    const Log& log) {
  Translation first = Translate(interface, opset.value_or(kDefaultOpset), settings);
  if (first.ok()) return first;
  if (first.obstacles.empty())
    throw DiagnoseProblems(path + " can't be converted.", interface, first.lowered.problems);
  std::optional<Translation> other =
      TranslateAtLowest(interface, opset ? kLowestOpset : kDefaultOpset + 1, settings);
  if (opset || !other) {
    throw DiagnoseObstacles(path, first, other ? std::optional(other->opset) : std::nullopt);
  }
  log.Notice("using opset ", other->opset, " instead of ", kDefaultOpset, ": ",
             first.obstacles[0].source_node, " ", first.obstacles[0].reason);
  return std::move(*other);
}

void WarnAboutInterface(const Interface& interface, const Graph& graph, const Log& log) {
  const Values inputs = graph.inputs();
  const ValueSet read = interface.NeededValues();
  bool inputs_have_ranks = true;
  for (const Value* input : inputs) {
    const Port& port = interface.inputs[input->index()];
    if (!read.contains(port.value)) log.Warn("no output depends on the input ", port.spec.name);
    if (input->has_rank()) continue;
    inputs_have_ranks = false;
    log.Warn("the rank of the input ", port.spec.name, " is unknown, and some tools need it; ",
             "give its shape, as in --inputs ", ShellQuoted(port.spec.name + "[batch,224,224,3]"),
             ", or [] for a scalar");
  }
  for (size_t i = 0; i < graph.outputs().size() && inputs_have_ranks; ++i) {
    if (graph.outputs()[i]->has_rank()) continue;
    log.Warn("the rank of the output ", graph.output_names()[i], " is known only at run time, ",
             "and some tools need it; fixed sizes in --inputs NAME[SIZE,...] may settle it");
  }
}

void WarnAboutIdleCustomOps(const CustomOps& custom, const Interface& interface, const Log& log) {
  for (const auto& [op, domain] : custom.domain_by_op) {
    if (std::ranges::count(interface.NeededNodes(), op, &Node::op) > 0) continue;
    log.Warn("--custom-ops names ", op, ", but the outputs need no such node");
  }
}

void DumpStages(const Translation& translation, const std::string& folder) {
  MakeFolder(folder);
  int number = 0;
  for (const auto& [stage, text] : translation.stages) {
    AtomicFile file(
        JoinPath(folder, absl::StrCat(absl::Dec(number++, absl::kZeroPad2), "-", stage, ".ir")));
    file.Write(text);
    file.Commit();
  }
}

// Neither file need exist yet.
bool IsSameDestination(const std::string& a, const std::string& b) {
  const auto folder = [](const std::string& path) { return JoinPath(ParentPath(path), "."); };
  return a == b || IsSameFile(a, b) ||
         (BaseName(a) == BaseName(b) && IsSameFile(folder(a), folder(b)));
}

WeightStorage StorageOf(const ConvertOptions& options, const std::string& path, const Log& log) {
  if (absl::EndsWithIgnoreCase(path, ".zip")) {
    if (options.large_model) return WeightStorage::kZip;
    log.Warn(path, " will not be a zip archive; --large_model writes one");
  }
  return options.external_data || options.large_model ? WeightStorage::kDataFile
                                                      : WeightStorage::kInside;
}

Conversion TranslateAndWrite(const ConvertOptions& options, const TranslationSettings& settings,
                             const SourceModel& model, const Interface& interface, const Log& log) {
  Conversion conversion;
  conversion.path = OutputPath(options.output, model, ".onnx");
  const std::string& frozen_path = options.output_frozen_graph;
  if (!frozen_path.empty() && IsSameDestination(frozen_path, conversion.path))
    FailUsage("--output and --output_frozen_graph are the same file");

  log.Progress("converting");
  const Translation translation =
      TranslateAtFittingOpset(model.path, interface, options.opset, settings, log);
  if (settings.keep_stages) DumpStages(translation, options.dump_ir);
  WarnAboutIdleCustomOps(settings.custom_ops, interface, log);
  for (const auto& [level, text] : translation.messages) log.Write(level, text);
  Graph& graph = *translation.lowered.graph;
  WarnAboutInterface(interface, graph, log);

  // Both files are written before either appears.
  std::optional<AtomicFile> frozen_file;
  if (!frozen_path.empty())
    WriteFrozenGraph(model, interface, frozen_file.emplace(OutputPath(frozen_path, model, "")));
  const WrittenModel written =
      WriteModel(graph,
                 {conversion.path, translation.opset, settings.custom_ops.version_by_domain,
                  StorageOf(options, conversion.path, log)},
                 log);
  if (!written.data_path.empty())
    log.Notice("the weights are in ", written.data_path, "; keep it beside the model");
  if (frozen_file) {
    frozen_file->Commit();
    log.Notice("wrote the frozen graph ", frozen_path);
  }
  for (const Declaration& declaration : Declarations(graph)) {
    const bool is_input = conversion.inputs.size() < interface.inputs.size();
    (is_input ? conversion.inputs : conversion.outputs).push_back(ToTensorInfo(declaration));
  }
  conversion.opset = translation.opset;
  conversion.node_count = written.node_count;
  conversion.byte_count = written.byte_count;
  conversion.data_path = written.data_path;
  return conversion;
}

Conversion ConvertOrThrow(const ConvertOptions& options) {
  if (options.opset && (*options.opset < kLowestOpset || *options.opset > kNewestOpset)) {
    FailUsage("--opset must be from ", kLowestOpset, " to ", kNewestOpset, ", not ",
              *options.opset);
  }
  const TranslationSettings settings = {CustomOps::Parse(options.custom_ops, options.extra_opsets),
                                        options.optimize, !options.dump_ir.empty(), options.fp16};
  const Log log = ToLog(options.on_message, options.on_progress);
  log.Progress("reading");
  const std::future<void> schemas = StartLoadingSchemas();
  SourceModel model = OpenModel(options.source, log);
  const Interface interface = InterfaceOf(options, model, log);
  try {
    return TranslateAndWrite(options, settings, model, interface, log);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kInternal)
      RequireConsistentShapes(model.path, interface, settings);
    throw;
  }
}

}  // namespace

absl::StatusOr<Conversion> Convert(const ConvertOptions& options) {
  return Guarded([&] { return ConvertOrThrow(options); });
}

}  // namespace tf2onnx
