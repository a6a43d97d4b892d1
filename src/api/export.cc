#include "tf2onnx/export.h"

#include "api/invocation.h"
#include "loader/onnx/onnx_schemas.h"
#include "pipeline/job.h"
#include "pipeline/onnx_input.h"
#include "verify/quantizing.h"
#include "verify/verification.h"

namespace tf2onnx {
namespace {

ExportFormat ChooseFormat(const ExportOptions& options) {
  if (options.to) return *options.to;
  for (const ExportFormat format : {ExportFormat::kGraphDef, ExportFormat::kTflite}) {
    if (options.output.ends_with(EmitterOf(format).ending)) return format;
  }
  FailUsage("choose a format: --to saved-model, --to graphdef or --to tflite");
}

Exported ExportOrThrow(ExportOptions options, CommandRun& run) {
  if (options.model.empty())
    FailUsage("name the ONNX model, as in 'export model.onnx --to tflite'");
  if (options.verify) {
    if (options.verify->data.empty()) options.verify->data = options.data;
    if (options.verify->python.empty()) options.verify->python = options.python;
    CheckOptions(*options.verify);
  }
  options.to = ChooseFormat(options);
  if (options.external_data && options.to == ExportFormat::kGraphDef)
    FailUsage(
        "a GraphDef holds its weights itself; --external-data needs --to saved-model or --to "
        "tflite");
  CheckQuantizeOptions(options);
  if (options.integer_io && options.to != ExportFormat::kTflite)
    FailUsage("only TFLite's tensors have a scale; --integer-io needs --to tflite");
  const TranslationSettings settings = {.emitter = &EmitterOf(*options.to),
                                        .optimize = options.optimize,
                                        .keep_stages = !options.dump_ir.empty(),
                                        .fp16 = options.fp16,
                                        .integer_io = options.integer_io};
  Job job = {.source = {.path = options.model, .patch = options.patch},
             .ports = InterfaceRequestOf(options),
             .settings = settings,
             .output = options.output,
             .dump_ir = options.dump_ir,
             .dry_run = options.dry_run,
             .has_report = !options.report.empty(),
             .reported_output = &Report::exported};
  job.external_data = options.external_data;
  job.checks_gpu = options.checks_gpu || job.has_report;
  if (options.quantize) {
    job.settings.integer_io = false;  // The first translation is of the float model.
    job.retranslate = [&](const SourceModel& model, const Interface& interface) {
      return TranslateQuantized(options, model, interface, settings, run);
    };
  }
  if (options.verify) {
    job.verify = [&](const std::string& written) {
      options.output = written;
      return VerifyExport(options, *options.verify, /*is_fresh=*/true, run);
    };
  }
  const Conversion done = RunJob(job, run);
  return {*options.to,          done.inputs,
          done.outputs,         done.path,
          done.node_count,      done.byte_count,
          done.is_written,      done.verification,
          run.report.quantized, run.report.quantized_ports,
          run.report.gpu};
}

}  // namespace

std::string_view NameOf(ExportFormat format) { return EmitterOf(format).name; }

absl::StatusOr<Exported> Export(const ExportOptions& options) {
  Invocation run("export", {.path = options.model, .patch = options.patch}, options.report,
                 options.on_message, options.on_progress);
  run.report.dry_run = options.dry_run;
  run.report.source = run.report.onnx = options.model;
  run.files.Writes("--output", options.output);
  DeclareFiles({.python = options.python, .data = options.data}, run.files);
  if (options.verify) DeclareFiles(*options.verify, run.files);
  return run.Run([&] { return ExportOrThrow(options, run); });
}

std::vector<SupportedOp> ExportableOps(ExportFormat format) {
  std::vector<SupportedOp> ops;
  for (const auto& [name, limits] :
       BuiltInHandlers().Ops(Dialect::kOnnx, EmitterOf(format).runtime))
    ops.push_back({name, FirstOpsetReadWith(name), limits});
  return ops;
}

}  // namespace tf2onnx
