#include "tf2onnx/convert.h"

#include <algorithm>
#include <ranges>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/match.h"
#include "api/frozen_graph.h"
#include "api/handler_call.h"
#include "base/file_system.h"
#include "base/text.h"
#include "emitter/onnx/writer.h"
#include "onnx_ops/schema_loading.h"
#include "api/boundary.h"
#include "pipeline/destination.h"
#include "pipeline/diagnosis.h"
#include "pipeline/input_defaults.h"
#include "pipeline/ir_dump.h"
#include "pipeline/tensorflow_input.h"
#include "pipeline/partial_model.h"
#include "pipeline/replacing.h"
#include "pipeline/state_file.h"
#include "emitter/onnx/value_origins.h"
#include "verify/verification.h"

namespace tf2onnx {
namespace {

void WarnAboutInterface(const Interface& interface, const Graph& graph, const Log& log) {
  const Values inputs = graph.inputs();
  const auto is_unused = [](const Value* input) { return input->uses().empty(); };
  const ValueSet read =
      std::ranges::any_of(inputs, is_unused) ? interface.NeededValues() : interface.Cut();
  bool inputs_have_ranks = true;
  for (const Value* input : inputs) {
    const Port& port = interface.inputs[input->index()];
    if (!read.contains(port.value)) log.Warn("no output depends on the input ", port.spec.name);
    if (input->has_rank()) continue;
    inputs_have_ranks = false;
    log.Warn("the rank of the input ", port.spec.name, " is unknown, and some tools need it; ",
             "give its shape, as in --inputs ",
             ShellQuoted(EscapedForList(port.spec.name) + "[SIZE,...]"), ", or [] for a scalar");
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
  for (const auto& [domain, version] : custom.version_by_domain) {
    if (std::ranges::count(std::views::values(custom.domain_by_op), domain) > 0) continue;
    log.Warn("--extra_opset declares ", domain, ", but only --custom-ops puts nodes into it");
  }
}

WeightStorage StorageOf(const ConvertOptions& options, const std::string& path, const Log& log) {
  if (absl::EndsWithIgnoreCase(path, ".zip")) {
    if (options.large_model) return WeightStorage::kZip;
    log.Warn(path, " will not be a zip archive; --large_model writes one");
  }
  return options.external_data || options.large_model ? WeightStorage::kDataFile
                                                      : WeightStorage::kInside;
}

TranslationSettings SettingsOf(const ConvertOptions& options) {
  if (options.opset && (*options.opset < kLowestOpset || *options.opset > kNewestOpset))
    FailUsage("--opset must be from ", kLowestOpset, " to ", kNewestOpset, ", not ",
              *options.opset);
  const CustomOps passed = CustomOps::Parse(options.custom_ops, options.extra_opsets);
  return {WithHandlers(passed, options.handlers), options.optimize, !options.dump_ir.empty(),
          options.fp16, options.allow_float32};
}

void RefuseOptionsForFiles(const ConvertOptions& options) {
  const Source& source = options.source;
  for (const auto& [name, is_set] : {std::pair("source.path", !source.path.empty()),
                                     {"source.graphdef", !source.graphdef.empty()},
                                     {"source.saved_model", !source.saved_model.empty()},
                                     {"output", !options.output.empty()},
                                     {"output_frozen_graph", !options.output_frozen_graph.empty()},
                                     {"external_data", options.external_data},
                                     {"large_model", options.large_model},
                                     {"dry_run", options.dry_run},
                                     {"verify", options.verify.has_value()}}) {
    if (is_set) FailUsage("`", name, "` is for files; leave it out, or call Convert()");
  }
}

// What takes the place of the two files.
struct Memory {
  std::string_view graph_def;
  std::string onnx;
  std::vector<StateValue> first_state;
};

std::vector<StateValue> ToStateValues(const NamedTensors& tensors) {
  std::vector<StateValue> values;
  for (const auto& [name, tensor] : tensors) {
    StateValue& value = values.emplace_back(ToTensorInfo(name, tensor.type()));
    if (tensor.dtype() == DType::kString) {
      value.strings = tensor.strings();
    } else {
      value.bytes = tensor.Read().view();
    }
  }
  return values;
}

class Converter {
 public:
  Converter(const ConvertOptions& options, Invocation& run, Memory* memory = nullptr)
      : options_(options),
        settings_(SettingsOf(options)),
        memory_(memory),
        run_(run),
        log_(run.log),
        destination_(options.dry_run, options.verify.has_value()) {}

  Conversion Run() {
    Conversion conversion = ReadAndWrite();
    if (!options_.verify) return conversion;
    conversion.verification = destination_.Verified([&] {
      return VerifyOrThrow({options_.source, destination_.written(), options_.inputs_as_nchw,
                            options_.outputs_as_nchw, options_.rename_inputs,
                            options_.rename_outputs, *options_.verify},
                           /*is_fresh=*/true, run_);
    });
    return conversion;
  }

 private:
  Conversion ReadAndWrite() {
    log_.Progress("reading");
    [[maybe_unused]] const std::future<void> schemas = StartLoadingSchemas();
    TensorFlowModel model = memory_ != nullptr
                                ? OpenGraphDef(memory_->graph_def, options_.source, log_)
                                : OpenModel(options_.source, log_);
    if (memory_ == nullptr) ChooseOutput(model);
    const Interface interface = [&] {
      // Vocabularies become known on the way, and the report on a failure must spare them too.
      const absl::Cleanup note_files = [&] { run_.files.ReadsModel(model.files); };
      return PatchAndNormalize(model, options_.source.patch, RequestWithPortsOf(options_), log_);
    }();
    run_.files.FailOnClash();
    destination_.RequireReplaceable(Content::kOnnx, options_.output.empty());
    if (!options_.dry_run)
      RequireSameKind(options_.output_frozen_graph, Content::kGraphDef, "--output_frozen_graph");
    try {
      log_.Progress("converting");
      return Write(model, interface, TranslateWhole(model.path, interface));
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kInternal)
        RequireConsistentShapes(model.path, interface, settings_);
      throw;
    }
  }

  void ChooseOutput(const TensorFlowModel& model) {
    const std::string path = options_.output.empty() ? model.name + ".onnx" : options_.output;
    if (options_.output.empty()) run_.files.Writes("--output", path);
    run_.report.source = model.path;
    run_.report.onnx = path;
    destination_.Choose(path, BaseName(path));
  }

  Translation TranslateWhole(const std::string& path, const Interface& interface) const {
    try {
      return TranslateAtFittingOpset(path, interface);
    } catch (const Error& error) {
      if (!options_.continue_on_error) throw;
      Fail(error.kind(), error.what(), "\n--continue_on_error: ", WritePart(interface), ".");
    }
  }

  // Says how it went: whatever goes wrong here is not the failure to report.
  std::string WritePart(const Interface& interface) const try {
    const std::string path = destination_.output() + ".partial.onnx";
    run_.files.Writes("--continue_on_error", path);
    run_.files.FailOnClash();
    if (!options_.dry_run) RequireOurs(path, Content::kOnnx);
    const std::optional<PartialModel> part =
        TranslatePart(interface, options_.opset.value_or(kDefaultOpset), settings_);
    if (!part) return "no part of the model can be converted";
    const auto& [cut, translation] = *part;
    WriteModel(*translation.lowered.graph,
               {options_.dry_run ? "" : path, translation.opset,
                settings_.custom_ops.version_by_domain, StorageOf(options_, path, log_)},
               log_);
    if (!options_.dry_run) run_.report.partial_onnx = path;
    return absl::StrCat(options_.dry_run ? "would write " : "wrote ", path, " with ", cut.kept,
                        " of ", Counted(cut.total, "node"), ", from ",
                        ListOf(NamesOf(cut.inputs), 5), " to ", ListOf(NamesOf(cut.outputs), 5));
  } catch (const Error& error) {
    return error.what();
  }

  Translation TranslateAtFittingOpset(const std::string& path, const Interface& interface) const {
    const std::optional<int>& opset = options_.opset;
    Translation first = Translate(interface, opset.value_or(kDefaultOpset), settings_);
    if (first.ok()) return first;
    DescribeFailure(interface, first, run_.report);
    const FixedFlags flags = {settings_, opset, options_.source.expose_state};
    if (first.obstacles.empty())
      throw DiagnoseProblems(path + " can't be converted.", interface, first.lowered.problems,
                             flags);
    std::optional<Translation> other =
        TranslateAtLowest(interface, opset ? kLowestOpset : kDefaultOpset + 1, settings_);
    if (opset || !other) {
      throw DiagnoseObstacles(path, interface, first,
                              other ? std::optional(other->opset) : std::nullopt, flags);
    }
    log_.Notice("using opset ", other->opset, " instead of ", kDefaultOpset, ": ",
                first.obstacles[0].source_node, " ", first.obstacles[0].reason);
    return std::move(*other);
  }

  Conversion Write(const TensorFlowModel& model, const Interface& interface,
                   const Translation& translation) const {
    if (settings_.keep_stages) DumpStages(translation.stages, options_.dump_ir, run_.files);
    WarnAboutIdleCustomOps(settings_.custom_ops, interface, log_);
    for (const auto& [level, text] : translation.messages) log_.Write(level, text);
    Graph& graph = *translation.lowered.graph;
    WarnAboutInterface(interface, graph, log_);
    Conversion conversion = {.opset = translation.opset, .path = destination_.output()};
    conversion.is_written = !options_.dry_run;
    for (const Declaration& declaration : Declarations(graph)) {
      const bool is_input = conversion.inputs.size() < interface.inputs.size();
      (is_input ? conversion.inputs : conversion.outputs).push_back(ToTensorInfo(declaration));
    }
    conversion.state = StateOf(interface, conversion.inputs, conversion.outputs);
    DescribeSuccess(conversion, run_.report);

    // All files are written before any appears.
    const NamedTensors first_state = FirstState(interface, conversion.state, log_);
    if (memory_ != nullptr) memory_->first_state = ToStateValues(first_state);
    std::optional<StateFile> state_file;
    if (memory_ == nullptr && !options_.dry_run)
      state_file.emplace(first_state, destination_.output(), run_.files, log_);
    std::optional<AtomicFile> frozen_file;
    const std::string& frozen_path = options_.output_frozen_graph;
    if (!frozen_path.empty()) {
      WriteFrozenGraph(model, interface,
                       frozen_file.emplace(options_.dry_run ? kNullDevice : frozen_path));
    }
    const WrittenModel written = WriteModel(
        graph,
        {destination_.written(), translation.opset, settings_.custom_ops.version_by_domain,
         StorageOf(options_, destination_.output(), log_),
         memory_ != nullptr ? &memory_->onnx : nullptr, InputDefaults(interface, graph)},
        log_);
    conversion.node_count = written.node_count;
    conversion.byte_count = written.byte_count;
    if (!options_.report.empty()) run_.report.values = ValueOrigins(graph, interface);
    if (options_.dry_run) return conversion;
    if (state_file) run_.report.state_file = conversion.state_path = state_file->Commit();
    conversion.data_path = written.data_path;
    if (!written.data_path.empty())
      log_.Notice("the weights are in ", written.data_path, "; keep it beside the model");
    if (frozen_file) {
      frozen_file->Commit();
      log_.Notice("wrote the frozen graph ", frozen_path);
    }
    return conversion;
  }

  const ConvertOptions& options_;
  TranslationSettings settings_;
  Memory* memory_;
  Invocation& run_;
  const Log& log_;
  Destination destination_;
};

}  // namespace

absl::StatusOr<Conversion> Convert(const ConvertOptions& options) {
  Invocation run("convert", options.source, options.report, options.on_message,
                 options.on_progress);
  run.report.dry_run = options.dry_run;
  run.files.Writes("--output", options.output);
  run.files.Writes("--output_frozen_graph", options.output_frozen_graph);
  if (options.verify) DeclareFiles(*options.verify, run.files);
  return run.Run([&] {
    if (options.verify) CheckOptions(*options.verify);
    return Converter(options, run).Run();
  });
}

absl::StatusOr<ConvertedBytes> ConvertGraphDef(std::string_view graph_def,
                                               const ConvertOptions& options) {
  Invocation run("convert", options.source, options.report, options.on_message,
                 options.on_progress);
  return run.Run([&] {
    RefuseOptionsForFiles(options);
    Memory memory = {graph_def};
    Conversion conversion = Converter(options, run, &memory).Run();
    return ConvertedBytes{std::move(conversion), std::move(memory.onnx),
                          std::move(memory.first_state)};
  });
}

}  // namespace tf2onnx
