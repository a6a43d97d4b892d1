#include "tf2onnx/convert.h"

#include "api/handler_call.h"
#include "api/invocation.h"
#include "pipeline/job.h"
#include "pipeline/open_model.h"
#include "pipeline/target_flag.h"
#include "verify/keras_code.h"
#include "verify/verification.h"

namespace tf2onnx {
namespace {

void RefuseOptionsForFiles(const ConvertOptions& options) {
  const Source& source = options.source;
  for (const auto& [name, is_set] : {std::pair("source.path", !source.path.empty()),
                                     {"source.graphdef", !source.graphdef.empty()},
                                     {"source.saved_model", !source.saved_model.empty()},
                                     {"source.tflite", !source.tflite.empty()},
                                     {"source.tfjs", !source.tfjs.empty()},
                                     {"source.keras", !source.keras.empty()},
                                     {"source.weights", !source.weights.empty()},
                                     {"source.run_keras_code", source.run_keras_code},
                                     {"source.bundle_model", !source.bundle_model.empty()},
                                     {"source.dequantize", source.dequantize},
                                     {"output", !options.output.empty()},
                                     {"output_frozen_graph", !options.output_frozen_graph.empty()},
                                     {"external_data", options.external_data},
                                     {"large_model", options.large_model},
                                     {"dry_run", options.dry_run},
                                     {"verify", options.verify.has_value()}}) {
    if (is_set) FailUsage("`", name, "` is for files; leave it out, or call Convert()");
  }
}

std::vector<StateValue> ToStateValues(const NamedTensors& tensors) {
  std::vector<StateValue> values;
  for (const auto& [name, tensor] : tensors) {
    StateValue& value = values.emplace_back(ToTensorInfo(Declare(name, tensor.type())));
    if (tensor.dtype() == DType::kString) {
      value.strings = tensor.strings();
    } else {
      value.bytes = tensor.Read().view();
    }
  }
  return values;
}

Job JobOf(const ConvertOptions& options, const Log& log) {
  const Runtime runtime = ParseTargetFlag(options.target, log);
  const OpsetRange opsets = OpsetsOf(runtime);
  if (options.opset && (*options.opset < opsets.lowest || *options.opset > opsets.highest)) {
    FailUsage("--opset must be from ", opsets.lowest, " to ", opsets.highest,
              runtime == Runtime::kTensorRt ? " for TensorRT" : "", ", not ", *options.opset);
  }
  const CustomOps passed = CustomOps::Parse(options.custom_ops, options.extra_opsets);
  return {.source = options.source,
          .ports = RequestWithPortsOf(options),
          .settings = {.custom_ops = WithHandlers(passed, options.handlers),
                       .optimize = options.optimize,
                       .keep_stages = !options.dump_ir.empty(),
                       .fp16 = options.fp16,
                       .allow_float32 = options.allow_float32,
                       .runtime = runtime},
          .opset = options.opset,
          .output = options.output,
          .output_frozen_graph = options.output_frozen_graph,
          .dump_ir = options.dump_ir,
          .external_data = options.external_data,
          .large_model = options.large_model,
          .dry_run = options.dry_run,
          .continue_on_error = options.continue_on_error,
          .has_report = !options.report.empty()};
}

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
    Job job = JobOf(options, run.log);
    if (options.verify) RequireRunnable(*job.settings.runtime);
    const SourceReader reader(options.source, &kOnnxEmitter,
                              options.verify ? options.verify->python : "", run.log);
    job.format = &reader.format();
    if (options.verify) {
      job.verify = [&](const std::string& written) {
        return VerifyConversion(reader.format(),
                                {.source = options.source,
                                 .onnx = written,
                                 .inputs_as_nchw = options.inputs_as_nchw,
                                 .outputs_as_nchw = options.outputs_as_nchw,
                                 .rename_inputs = options.rename_inputs,
                                 .rename_outputs = options.rename_outputs,
                                 .comparison = *options.verify,
                                 .target = options.target},
                                /*is_fresh=*/true, run);
      };
    }
    return RunJob(job, run);
  });
}

absl::StatusOr<ConvertedBytes> ConvertGraphDef(std::string_view graph_def,
                                               const ConvertOptions& options) {
  Invocation run("convert", options.source, options.report, options.on_message,
                 options.on_progress);
  return run.Run([&] {
    RefuseOptionsForFiles(options);
    Memory memory = {graph_def};
    Job job = JobOf(options, run.log);
    job.memory = &memory;
    Conversion conversion = RunJob(job, run);
    return ConvertedBytes{std::move(conversion), std::move(memory.model),
                          ToStateValues(memory.first_state)};
  });
}

}  // namespace tf2onnx
