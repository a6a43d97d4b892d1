#include <cmath>
#include <list>

#include "base/file_system.h"
#include "base/mapped_file.h"
#include "loader/tflite/tflite_model.h"
#include "pipeline/onnx_input.h"
#include "pipeline/replacing.h"
#include "pipeline/target_flag.h"
#include "tf2onnx/verify.h"
#include "verify/frameworks.h"
#include "verify/keras_code.h"
#include "verify/plan.h"
#include "verify/python_side.h"
#include "verify/verification.h"

namespace tf2onnx {
namespace {

bool NamesModel(const Source& source) {
  return !ModelPathsOf(source).empty() || !source.checkpoint.empty();
}

Outline OpenOnnx(const std::string& path, const PythonSide& python) {
  const bool is_archive = MappedFile::Open(path)->bytes().starts_with("PK\x03\x04");
  return ReadOutline(is_archive ? python.Unpack(path) : path);
}

// As "--flag=path", since a path may start with a dash.
std::vector<std::string> SourceArguments(const Reference& reference) {
  std::vector<std::string> arguments = {"--graph=" + reference.model->files.at(0)};
  const auto weights_of = reference.framework->weights_of;
  if (const std::string weights = weights_of != nullptr ? weights_of(reference) : "";
      !weights.empty())
    arguments.push_back("--checkpoint=" + weights);
  return arguments;
}

void Describe(const Outline& onnx, const Pairing& pairing, Report& report) {
  report.opset = onnx.opset;
  for (const Declaration& input : onnx.inputs) report.inputs.push_back(ToTensorInfo(input));
  for (const Declaration& output : onnx.outputs) report.outputs.push_back(ToTensorInfo(output));
  for (const auto* values : {&pairing.inputs, &pairing.results}) {
    for (const PairedValue& value : *values) report.values.push_back(value.origin);
  }
}

std::vector<std::string> Trace(const Verification& verification, const Pairing& pairing,
                               const Interface& interface) {
  ValueSet above;
  for (const PairedValue& value : pairing.results) {
    if (value.origin.name == verification.first_divergence->layer.value.name)
      return NodesLeadingTo(*value.tensor, above, interface);
    above.insert(value.tensor);
  }
  return {};
}

// A TFLite file may be on either side. One that we exported may have been converted back, too.
bool IsConvertedFrom(const std::string& tflite, const std::string& onnx) {
  return !IsExportedTflite(tflite) || ReadOutline(onnx).is_from_export;
}

// The export that made the other model, if it was one.
std::optional<ExportOptions> AsExport(const VerifyOptions& options) {
  const Source& source = options.source;
  const std::vector<std::string> paths = ModelPathsOf(source);
  const auto path = paths.begin();
  const std::optional<ExportFormat> format = !paths.empty() ? FormatOfExport(*path) : std::nullopt;
  const bool has_export_flags = !options.inputs_as_nhwc.empty() || !options.outputs_as_nhwc.empty();
  if (!format && has_export_flags)
    FailUsage("--inputs-as-nhwc and --outputs-as-nhwc are for a model that 'export' wrote");
  if (!format || (format == ExportFormat::kTflite && !has_export_flags &&
                  IsConvertedFrom(*path, options.onnx)))
    return std::nullopt;
  if (paths.size() > 1) FailUsage("name one model to compare with the ONNX model");
  for (const auto* names : {&options.inputs_as_nchw, &options.outputs_as_nchw,
                            &options.rename_inputs, &options.rename_outputs}) {
    if (!names->empty())
      FailUsage(*path, " is an exported model, which takes no --rename- or -as-nchw flag");
  }
  if (!options.target.empty()) FailUsage(*path, " is an exported model, which takes no --target");
  ExportOptions exported = OnnxOptionsOf(source);
  exported.model = options.onnx;
  exported.to = format;
  exported.output = *path;
  exported.inputs_as_nhwc = options.inputs_as_nhwc;
  exported.outputs_as_nhwc = options.outputs_as_nhwc;
  return exported;
}

// Files that Python writes into its folder. They appear only once all has gone well.
class Results {
 public:
  explicit Results(const PythonSide& python) : python_(python) {}

  void Expect(const std::string& flag, const std::string& path,
              std::vector<std::string>& arguments) {
    if (path.empty()) return;
    files_.emplace_back(std::piecewise_construct, std::tuple(python_.PathOf(flag)),
                        std::tuple(path));
    arguments.push_back(absl::StrCat("--", flag, "=", files_.back().first));
  }

  void Commit() {
    for (auto& [written, file] : files_) file.Write(MappedFile::Open(written)->bytes());
    for (auto& [written, file] : files_) file.Commit();
  }

 private:
  const PythonSide& python_;
  std::list<std::pair<std::string, AtomicFile>> files_;
};

}  // namespace

void DeclareFiles(const ComparisonOptions& options, FileUses& files) {
  files.Reads("is the file of --data", {options.data});
  files.Reads("is the program of --python", {options.python});
  files.Writes("--save-data", options.save_data);
  files.Writes("--html", options.html);
}

void CheckOptions(const ComparisonOptions& options) {
  for (const auto& [flag, value] : {std::pair("--rtol", options.rtol), {"--atol", options.atol}}) {
    if (value && !(std::isfinite(*value) && *value >= 0))
      FailUsage(flag, " must be a number of 0 or more, such as 1e-3");
  }
  if (!options.data.empty() && !PathExists(options.data))
    FailInvalid("--data: there is no file ", options.data);
  RequireSameKind(options.save_data, Content::kSamples, "--save-data");
  RequireSameKind(options.html, Content::kPage, "--html");
}

void RequireRunnable(Runtime runtime) {
  if (runtime == Runtime::kTensorRt)
    FailUsage(
        "verifying can't run TensorRT; run 'verify' without --target, which checks the model in "
        "ONNX Runtime");
}

Verification VerifyConversion(const InputFormat& format, const VerifyOptions& options,
                              bool is_fresh, CommandRun& run) {
  const ComparisonOptions& comparison = options.comparison;
  const Log notes = is_fresh ? Log() : run.log;
  const Runtime runtime = ParseTargetFlag(options.target, notes);
  RequireRunnable(runtime);
  const PythonSide python(comparison.python, run.log);
  const Outline onnx = OpenOnnx(options.onnx, python);
  run.files.Reads("holds weights of the ONNX model", onnx.data_files);
  std::vector<std::string> arguments;
  std::optional<Reference> reference;
  if (NamesModel(options.source) || comparison.data.empty() || comparison.layers) {
    reference = OpenReference(format, options, is_fresh ? nullptr : &onnx, notes);
    run.files.ReadsModel(reference->model->files);
    run.report.source = reference->model->path;
    arguments = SourceArguments(*reference);
  }
  run.files.FailOnClash();
  const Reference* source = reference ? &*reference : nullptr;
  Pairing pairing = Pair(onnx, source, notes);
  if (reference && reference->framework->note_precision != nullptr)
    reference->framework->note_precision(*reference, onnx, pairing);
  if (!is_fresh) Describe(onnx, pairing, run.report);
  if (comparison.layers && !onnx.is_ours) {
    run.log.Warn("another converter made ", options.onnx, ", so its layers are guessed from their ",
                 "names, and count only if an output differs");
  }

  arguments.push_back("--onnx=" + onnx.path);
  arguments.push_back(absl::StrCat("--runtime=", NameOf(runtime)));
  return Compare(
      python, PlanOf(onnx, source, pairing, comparison), arguments, pairing, comparison, run,
      [&](const Verification& found) { return Trace(found, pairing, reference->interface); });
}

Verification Compare(const PythonSide& python, const Json& plan, std::vector<std::string> arguments,
                     const Pairing& pairing, const ComparisonOptions& options, CommandRun& run,
                     const std::function<std::vector<std::string>(const Verification&)>& trace) {
  python.Write("plan.json", Dump(plan));
  arguments.push_back("--plan=" + python.PathOf("plan.json"));
  if (!options.data.empty()) arguments.push_back("--data=" + options.data);
  Results results(python);
  results.Expect("save-data", options.save_data, arguments);
  results.Expect("html", options.html, arguments);
  Verification verification =
      ParseFindings(ParseAnswer(python.Ask(arguments, kVerifying), run.log), pairing);
  if (verification.first_divergence)
    verification.first_divergence->source_nodes = trace(verification);
  run.report.verification = verification;
  results.Commit();
  return verification;
}

VerifyOptions WithBarePathPlaced(VerifyOptions options) {
  if (!options.tflite.empty()) options.source.tflite = std::exchange(options.tflite, "");
  if (options.onnx.empty() && kOnnxInput.loader->recognizes(options.source.path))
    std::swap(options.onnx, options.source.path);
  return options;
}

Verification VerifyFiles(const VerifyOptions& options, CommandRun& run) {
  if (options.onnx.empty())
    FailUsage("name the converted model with --onnx, or use 'convert --verify'");
  CheckOptions(options.comparison);
  if (const std::optional<ExportOptions> exported = AsExport(options)) {
    run.report.source = options.onnx;
    run.report.exported = exported->output;
    return VerifyExport(*exported, options.comparison, /*is_fresh=*/false, run);
  }
  const SourceReader reader(options.source, &kOnnxEmitter, options.comparison.python, run.log);
  return VerifyConversion(reader.format(), options, /*is_fresh=*/false, run);
}

}  // namespace tf2onnx
