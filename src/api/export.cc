#include "tf2onnx/export.h"

#include <algorithm>

#include "absl/strings/strip.h"
#include "base/file_system.h"
#include "emitter/tensorflow/saved_model_folder.h"
#include "emitter/tensorflow/tensorflow_writer.h"
#include "emitter/tflite/tflite_writer.h"
#include "handlers/onnx/arguments.h"
#include "interface/patch.h"
#include "ir/axes.h"
#include "ir/printer.h"
#include "legalize/tensorflow/halved_weights.h"
#include "loader/onnx/onnx_schemas.h"
#include "onnx_ops/schema_loading.h"
#include "pipeline/destination.h"
#include "pipeline/ir_dump.h"
#include "pipeline/onnx_input.h"
#include "verify/verification.h"

namespace tf2onnx {
namespace {

ExportFormat FormatOf(const ExportOptions& options) {
  if (options.to) return *options.to;
  if (options.output.ends_with(".tflite")) return ExportFormat::kTflite;
  if (options.output.ends_with(".pb")) return ExportFormat::kGraphDef;
  FailUsage("choose a format: --to saved-model, --to graphdef or --to tflite");
}

std::string DefaultEnding(ExportFormat format) {
  if (format == ExportFormat::kSavedModel) return "_saved_model";
  return format == ExportFormat::kGraphDef ? ".pb" : ".tflite";
}

class Exporter {
 public:
  Exporter(const ExportOptions& options, Invocation& run)
      : options_(options),
        format_(FormatOf(options)),
        run_(run),
        log_(run.log),
        destination_(options.dry_run, options.verify.has_value()) {}

  Exported Run() {
    Exported exported = ReadAndWrite();
    if (!options_.verify) return exported;
    exported.verification = destination_.Verified([&] {
      ExportOptions written = options_;
      written.to = format_;
      written.output = destination_.written();
      return VerifyExport(written, *options_.verify, /*is_fresh=*/true, run_);
    });
    return exported;
  }

 private:
  Exported ReadAndWrite() {
    log_.Progress("reading");
    [[maybe_unused]] const std::future<void> schemas = StartLoadingSchemas();
    const OnnxModel model = LoadOnnx(options_.model);
    run_.report.opset = model.opset;
    run_.files.ReadsModel(model.data_files);
    ChooseOutput(model);
    const std::vector<std::string> patched = ApplyPatch(options_.patch, *model.graph, log_);
    const OnnxInterface interface = ChooseInterface(model, options_, log_);
    WarnAboutIdlePatches(patched, interface.NeededNodes(), log_);
    for (const OnnxPort& port : interface.inputs)
      run_.report.inputs.push_back(DescribeInput(port, interface));

    log_.Progress("converting");
    LoweredOnnx lowered = LowerOnnx(interface);
    Graph& graph = *lowered.graph;
    Stages stages;
    const auto reached = [&](std::string_view stage) {
      log_.Detail("after ", stage, ": ", graph.nodes().size(), " nodes and constants");
      if (!options_.dump_ir.empty()) stages.emplace_back(stage, ToString(graph));
    };
    reached("lowering");
    const std::string heading =
        absl::StrCat(model.path, " can't be exported to ", NameOf(format_), ".");
    try {
      RetargetOnnx(interface, TargetOf(format_), options_.optimize, lowered, reached);
    } catch (const Error& error) {
      Fail(error.kind(), heading, "\n", error.what());
    }
    run_.report.unsupported_ops = UnsupportedOps(lowered.problems);
    if (!lowered.problems.empty()) throw DiagnoseOnnx(heading, interface, lowered.problems);
    if (options_.fp16) HalveWeights(graph, TargetOf(format_), log_);
    if (!options_.dump_ir.empty()) DumpStages(stages, options_.dump_ir, run_.files);
    log_.Progress("writing");
    return Describe(graph, interface, Write(graph));
  }

  void ChooseOutput(const OnnxModel& model) {
    const std::string path =
        options_.output.empty() ? model.name + DefaultEnding(format_) : options_.output;
    if (options_.output.empty()) run_.files.Writes("--output", path);
    if (format_ == ExportFormat::kSavedModel)
      run_.files.Writes("--output", SavedModelFolder::FileIn(path));
    run_.files.FailOnClash();
    run_.report.exported = path;
    destination_.Choose(path, "exported");
    // A SavedModelFolder looks after itself.
    if (format_ == ExportFormat::kSavedModel) return;
    destination_.RequireReplaceable(
        format_ == ExportFormat::kTflite ? Content::kTflite : Content::kGraphDef,
        options_.output.empty());
  }

  ExportedModel Write(const Graph& graph) const {
    const bool is_saved_model = format_ == ExportFormat::kSavedModel;
    const std::string& path = destination_.written();
    if (is_saved_model && !path.empty()) {
      SavedModelFolder folder(path);
      const ExportedModel written = WriteTensorFlowModel(graph, is_saved_model, folder.file());
      folder.Commit();
      return written;
    }
    AtomicFile file(path.empty() ? kNullDevice : path);
    const ExportedModel written = format_ == ExportFormat::kTflite
                                      ? WriteTfliteModel(graph, file)
                                      : WriteTensorFlowModel(graph, is_saved_model, file);
    file.Commit();
    return written;
  }

  TensorInfo WithTensor(TensorInfo info, const std::string& tensor) const {
    if (format_ != ExportFormat::kTflite && tensor != info.name &&
        absl::StripSuffix(tensor, ":0") != info.name) {
      log_.Notice("TensorFlow can't call a tensor '", info.name, "', so it is ", tensor,
                  format_ == ExportFormat::kSavedModel ? "; the signature keeps the name" : "");
    }
    if (format_ == ExportFormat::kGraphDef) info.name = tensor;
    return info;
  }

  Exported Describe(const Graph& graph, const OnnxInterface& interface,
                    const ExportedModel& written) const {
    Exported exported = {
        format_,          {}, {}, destination_.output(), written.node_count, written.byte_count,
        !options_.dry_run};
    for (const OnnxPort& port : interface.inputs) {
      TensorInfo info = DescribeInput(port, interface);
      if (port.as_channels_last)
        info.shape = Pick(*info.shape, ToChannelsLast(std::ssize(*info.shape)));
      const size_t index = exported.inputs.size();
      if (format_ == ExportFormat::kSavedModel && written.input_keys[index] != info.name) {
        log_.Warn("TensorFlow can't load a signature with the input '", info.name,
                  "', so its key is '", written.input_keys[index], "'");
        exported.inputs.emplace_back(info).name = written.input_keys[index];
      } else {
        exported.inputs.push_back(WithTensor(info, written.inputs[index]));
      }
    }
    for (size_t i = 0; i < graph.outputs().size(); ++i) {
      const TensorInfo info =
          ToTensorInfo(graph.output_names()[i], graph.outputs()[i]->type, &graph.symbols);
      exported.outputs.push_back(WithTensor(info, written.outputs[i]));
    }
    Report& report = run_.report;
    report.inputs = exported.inputs;
    report.outputs = exported.outputs;
    for (const auto& [name, node, source] : written.values)
      report.values.push_back({name, "", "", node, source.name, source.permutation});
    return exported;
  }

  const ExportOptions& options_;
  ExportFormat format_;
  Invocation& run_;
  const Log& log_;
  Destination destination_;
};

}  // namespace

std::string_view NameOf(ExportFormat format) {
  if (format == ExportFormat::kSavedModel) return "SavedModel";
  return format == ExportFormat::kGraphDef ? "GraphDef" : "TFLite";
}

absl::StatusOr<Exported> Export(const ExportOptions& options) {
  Invocation run("export", {.path = options.model, .patch = options.patch}, options.report,
                 options.on_message, options.on_progress);
  run.report.dry_run = options.dry_run;
  run.report.source = run.report.onnx = options.model;
  run.files.Writes("--output", options.output);
  if (options.verify) DeclareFiles(*options.verify, run.files);
  return run.Run([&] {
    if (options.model.empty())
      FailUsage("name the ONNX model, as in 'export model.onnx --to tflite'");
    if (options.verify) CheckOptions(*options.verify);
    return Exporter(options, run).Run();
  });
}

std::vector<SupportedOp> ExportableOps(ExportFormat format) {
  std::vector<SupportedOp> ops;
  const bool is_tflite = format == ExportFormat::kTflite;
  for (const auto& [name, entry] : OnnxRegistry::BuiltIn().entries()) {
    if (is_tflite && !entry.is_in_tflite) continue;
    std::vector<std::string>& limits =
        ops.emplace_back(name, FirstOpsetReadWith(name), entry.limits).limits;
    if (is_tflite)
      limits.insert(limits.end(), entry.tflite_limits.begin(), entry.tflite_limits.end());
  }
  return ops;
}

}  // namespace tf2onnx
