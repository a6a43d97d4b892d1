#include "pipeline/job.h"

#include <algorithm>
#include <ranges>

#include "absl/cleanup/cleanup.h"
#include "base/file_system.h"
#include "base/process.h"
#include "base/text.h"
#include "handlers/extensions.h"
#include "pipeline/causes.h"
#include "pipeline/diagnosis.h"
#include "pipeline/gpu_fit.h"
#include "pipeline/open_model.h"
#include "pipeline/partial_model.h"
#include "pipeline/replacing.h"
#include "pipeline/state_file.h"

namespace tf2onnx {
namespace {

void WarnAboutIdleCustomOps(const CustomOps& custom, const Interface& interface, const Log& log) {
  for (const auto& [op, domain] : custom.domain_by_op) {
    if (std::ranges::count(interface.NeededNodes(), op, &Node::op) > 0) continue;
    log.Warn("--custom-ops names ", op, ", but the outputs need no such node");
  }
  for (const auto& [domain, version] : custom.version_by_domain) {
    if (domain == kExtensionsDomain ||
        std::ranges::count(std::views::values(custom.domain_by_op), domain) > 0)
      continue;
    log.Warn("--extra_opset declares ", domain, ", but only --custom-ops puts nodes into it");
  }
}

// A model that needs no extension op must load without that library.
std::map<std::string, int> DomainsToImport(const CustomOps& custom, const Graph& graph) {
  std::map<std::string, int> domains = custom.version_by_domain;
  if (!UsesExtensions(graph)) domains.erase(std::string(kExtensionsDomain));
  return domains;
}

class JobRunner {
 public:
  JobRunner(const Job& job, CommandRun& run)
      : job_(job),
        emitter_(*job.settings.emitter),
        format_(job.format != nullptr ? *job.format : FormatOf(job.source, &emitter_)),
        run_(run),
        log_(run.log) {}

  Conversion Run() {
    Conversion conversion = ReadAndWrite();
    try {
      if (job_.verify) conversion.verification = job_.verify(written_path_);
    } catch (const Error& error) {
      if (job_.dry_run) throw;
      Fail(error.kind(), output_, " is written, but can't be verified.\n", error.what());
    }
    return conversion;
  }

 private:
  Conversion ReadAndWrite() {
    log_.Progress("reading");
    if (!job_.output_frozen_graph.empty()) RequireFreezable(format_);
    const std::unique_ptr<SourceModel> model =
        OpenModel(format_, job_.source, log_, nullptr,
                  job_.memory != nullptr ? std::optional(job_.memory->source) : std::nullopt);
    if (job_.output_frozen_graph.empty()) model->DropDefinitions();
    run_.report.opset = model->opset;
    if (job_.memory == nullptr) ChooseOutput(*model);
    const Interface interface = [&] {
      // Vocabularies become known on the way, and the report on a failure must spare them too.
      const absl::Cleanup note_files = [&] { run_.files.ReadsModel(model->files); };
      return PatchAndPrepare(format_, *model, job_.source, job_.ports, log_);
    }();
    run_.files.FailOnClash();
    if (!job_.dry_run) RequireReplaceable();
    try {
      log_.Progress("converting");
      Translation translation = TranslateWhole(*model, interface);
      if (job_.retranslate) translation = job_.retranslate(*model, interface);
      return Write(*model, interface, translation);
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kInternal)
        RequireConsistentShapes(model->path, interface, job_.settings);
      throw;
    }
  }

  void ChooseOutput(const SourceModel& model) {
    const bool is_folder = !emitter_.file_in_folder.empty();
    output_ = job_.output.empty() ? absl::StrCat(model.name, emitter_.ending) : job_.output;
    if (job_.output.empty()) run_.files.Writes("--output", output_);
    if (is_folder)
      run_.files.Writes("--output", JoinPath(output_, std::string(emitter_.file_in_folder)));
    run_.report.source = model.path;
    run_.report.*job_.reported_output = output_;
    if (!job_.dry_run) {
      written_path_ = output_;
    } else if (job_.verify) {
      written_path_ = scratch_.emplace().PathOf(is_folder ? "exported" : BaseName(output_));
    }
    if (job_.verify && IsStream(written_path_))
      FailUsage("--verify reads the model again, so --output must be a file; or add --dry-run");
  }

  void RequireReplaceable() const {
    if (emitter_.file_in_folder.empty())
      RequireReplaceableOutput(output_, emitter_.content, job_.output.empty());
    RequireSameKind(job_.output_frozen_graph, Content::kGraphDef, "--output_frozen_graph");
  }

  Translation TranslateWhole(const SourceModel& model, const Interface& interface) const {
    try {
      if (std::optional<Translation> quantized = TranslateForQuantization(model, interface))
        return *std::move(quantized);
      return TranslateAtFittingOpset(model.path, interface);
    } catch (const Error& error) {
      if (!job_.continue_on_error) throw;
      Fail(error.kind(), error.what(), "\n--continue_on_error: ", WritePart(interface), ".");
    }
  }

  // Says how it went: whatever goes wrong here is not the failure to report.
  std::string WritePart(const Interface& interface) const try {
    const std::string path = output_ + ".partial" + std::string(emitter_.ending);
    run_.files.Writes("--continue_on_error", path);
    run_.files.FailOnClash();
    if (!job_.dry_run) RequireOurs(path, emitter_.content);
    const std::optional<PartialModel> part =
        TranslatePart(interface, job_.opset.value_or(job_.settings.opsets().usual), job_.settings);
    if (!part) return "no part of the model can be converted";
    const auto& [cut, translation] = *part;
    emitter_.write(*translation.graph, InterfaceAt(interface, cut),
                   RequestFor(translation, job_.dry_run ? "" : path, path), Log());
    if (!job_.dry_run) run_.report.partial_onnx = path;
    return absl::StrCat(job_.dry_run ? "would write " : "wrote ", path, " with ", cut.kept, " of ",
                        Counted(cut.total, "node"), ", from ", ListOf(NamesOf(cut.inputs), 5),
                        " to ", ListOf(NamesOf(cut.outputs), 5));
  } catch (const Error& error) {
    return error.what();
  }

  std::optional<Translation> TranslateForQuantization(const SourceModel& model,
                                                      const Interface& interface) const {
    const int opset = model.opset_for_quantization;
    const OpsetRange opsets = job_.settings.opsets();
    if (job_.opset || opset <= opsets.usual ||
        job_.settings.TargetAt(opset).runtime != Runtime::kOnnxRuntime)
      return std::nullopt;
    Translation translation = Translate(interface, opset, job_.settings);
    if (!translation.ok()) return std::nullopt;
    log_.Notice("using opset ", opset, " instead of ", opsets.usual,
                ", as older ones quantize only to 8 bits and by whole channels");
    Describe(interface, translation);
    return translation;
  }

  Translation TranslateAtFittingOpset(const std::string& path, const Interface& interface) const {
    const std::optional<int>& opset = job_.opset;
    const OpsetRange opsets = job_.settings.opsets();
    Translation first = Translate(interface, opset.value_or(opsets.usual), job_.settings);
    Describe(interface, first);
    if (first.ok()) return first;
    const FixedFlags flags = {job_.settings, opset, job_.source.expose_state};
    const Refusal refusal = {interface, first.problems, flags};
    if (!AreAboutOpset(first.problems)) {
      throw Diagnose(
          absl::StrCat(path, " can't be ", format_.verb,
                       format_.emitters.size() > 1 ? absl::StrCat(" to ", emitter_.name) : "", "."),
          format_, refusal);
    }
    std::optional<Translation> other =
        TranslateAtLowest(interface, opset ? opsets.lowest : opsets.usual + 1, job_.settings);
    if (opset || !other)
      throw DiagnoseOpset(path, refusal, first.opset,
                          other ? std::optional(other->opset) : std::nullopt);
    log_.Notice("using opset ", other->opset, " instead of ", opsets.usual, ": ",
                first.problems[0].node, " ", first.problems[0].error.what());
    Describe(interface, *other);
    return std::move(*other);
  }

  // So that the report has these even if a later step fails.
  void Describe(const Interface& interface, const Translation& translation) const {
    Report& report = run_.report;
    if (emitter_.has_opsets) report.opset = translation.opset;
    report.inputs = ToTensorInfos(translation.DeclarePorts(interface.inputs));
    report.outputs = ToTensorInfos(translation.DeclarePorts(interface.outputs));
    report.unsupported_ops = UnsupportedOps(translation.problems);
  }

  WriteRequest RequestFor(const Translation& translation, const std::string& path,
                          const std::string& output) const {
    return {.path = path,
            .output = output,
            .memory = job_.memory != nullptr ? &job_.memory->model : nullptr,
            .opset = translation.opset,
            .other_opsets = DomainsToImport(job_.settings.custom_ops, *translation.graph),
            .external_data = job_.external_data,
            .large_model = job_.large_model,
            .lists_values = job_.has_report,
            .runtime = job_.settings.TargetAt(translation.opset).runtime};
  }

  Conversion Write(const SourceModel& model, const Interface& interface,
                   const Translation& translation) const {
    if (job_.settings.keep_stages) DumpStages(translation.stages, job_.dump_ir, run_.files);
    WarnAboutIdleCustomOps(job_.settings.custom_ops, interface, log_);
    for (const auto& [level, text] : translation.messages) log_.Write(level, text);
    if (UsesExtensions(*translation.graph))
      log_.Notice("the model needs onnxruntime-extensions; register its library in the session");

    if (job_.checks_gpu) run_.report.gpu = GpuFitOf(interface, translation, job_.settings);

    // All files are written before any appears.
    const NamedTensors first_state =
        FirstState(interface, NamesOf(translation.graph->inputs()), log_);
    if (job_.memory != nullptr) job_.memory->first_state = first_state;
    std::optional<StateFile> state_file;
    if (job_.memory == nullptr && !job_.dry_run)
      state_file.emplace(first_state, output_, run_.files, log_);
    std::optional<AtomicFile> frozen_file;
    const std::string& frozen_path = job_.output_frozen_graph;
    if (!frozen_path.empty())
      format_.freeze(model, interface,
                     frozen_file.emplace(job_.dry_run ? kNullDevice : frozen_path));
    Written written = emitter_.write(*translation.graph, interface,
                                     RequestFor(translation, written_path_, output_), log_);

    Report& report = run_.report;
    report.inputs = ToTensorInfos(written.inputs);
    report.outputs = ToTensorInfos(written.outputs);
    report.state = StateOf(interface, report.inputs, report.outputs);
    report.values = std::move(written.values);
    report.quantized_ports = std::move(written.quantized_ports);
    Conversion conversion = {.inputs = report.inputs,
                             .outputs = report.outputs,
                             .opset = translation.opset,
                             .node_count = written.node_count,
                             .path = output_,
                             .byte_count = written.byte_count,
                             .is_written = !job_.dry_run,
                             .state = report.state};
    if (job_.dry_run) return conversion;
    if (state_file) report.state_file = conversion.state_path = state_file->Commit();
    conversion.data_path = written.data_path;
    if (!written.data_path.empty())
      log_.Notice("the weights are in ", written.data_path, "; keep it beside the model");
    if (frozen_file) {
      frozen_file->Commit();
      log_.Notice("wrote the frozen graph ", frozen_path);
    }
    return conversion;
  }

  const Job& job_;
  const Emitter& emitter_;
  const InputFormat& format_;
  CommandRun& run_;
  const Log& log_;
  // What the user asked for.
  std::string output_;
  // In a dry run it is empty, or a temporary copy to verify.
  std::string written_path_;
  std::optional<ScratchFolder> scratch_;
};

}  // namespace

Conversion RunJob(const Job& job, CommandRun& run) { return JobRunner(job, run).Run(); }

}  // namespace tf2onnx
