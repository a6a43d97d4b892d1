#include "tf2onnx/verify.h"

#include <cmath>
#include <list>

#include "api/python_side.h"
#include "api/verification.h"
#include "api/verify_plan.h"
#include "base/file_system.h"
#include "base/mapped_file.h"
#include "loader/saved_model.h"

namespace tf2onnx {
namespace {

bool NamesModel(const Source& source) {
  return !(source.path + source.graphdef + source.checkpoint + source.saved_model).empty();
}

Outline OpenOnnx(const std::string& path, const PythonSide& python) {
  const bool is_archive = MappedFile::Open(path)->bytes().starts_with("PK\x03\x04");
  return ReadOutline(is_archive ? python.Unpack(path) : path);
}

// As "--flag=path", since a path may start with a dash.
std::vector<std::string> SourceArguments(const SourceModel& model) {
  const std::string graph = IsFolder(model.path) ? *FindSavedModelFile(model.path) : model.path;
  std::vector<std::string> arguments = {"--graph=" + graph};
  if (model.checkpoint) arguments.push_back("--checkpoint=" + model.checkpoint_prefix);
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

void Trace(Verification& verification, const Pairing& pairing, const Interface& interface) {
  Divergence& divergence = *verification.first_divergence;
  ValueSet above;
  for (const PairedValue& value : pairing.results) {
    if (value.origin.name == divergence.layer.value.name) {
      divergence.source_nodes = NodesLeadingTo(*value.tensor, above, interface);
      return;
    }
    above.insert(value.tensor);
  }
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
}

Verification VerifyOrThrow(const VerifyOptions& options, bool is_fresh, Invocation& run) {
  const ComparisonOptions& comparison = options.comparison;
  const Log notes = is_fresh ? Log() : run.log;
  const PythonSide python(comparison.python, run.log);
  const Outline onnx = OpenOnnx(options.onnx, python);
  run.files.Reads("holds weights of the ONNX model", onnx.data_files);
  std::vector<std::string> arguments;
  std::optional<Reference> reference;
  if (NamesModel(options.source) || comparison.data.empty() || comparison.layers) {
    reference = OpenReference(options, is_fresh ? nullptr : &onnx, notes);
    run.files.ReadsModel(reference->model.files);
    run.report.source = reference->model.path;
    arguments = SourceArguments(reference->model);
  }
  run.files.FailOnClash();
  const Reference* source = reference ? &*reference : nullptr;
  const Pairing pairing = Pair(onnx, source, notes);
  if (!is_fresh) Describe(onnx, pairing, run.report);
  if (comparison.layers && !onnx.is_ours) {
    run.log.Warn("another converter made ", options.onnx, ", so its layers are guessed from their ",
                 "names, and count only if an output differs");
  }

  python.Write("plan.json", PlanText(onnx, source, pairing, comparison));
  arguments.insert(arguments.end(),
                   {"--plan=" + python.PathOf("plan.json"), "--onnx=" + onnx.path});
  if (!comparison.data.empty()) arguments.push_back("--data=" + comparison.data);
  Results results(python);
  results.Expect("save-data", comparison.save_data, arguments);
  results.Expect("html", comparison.html, arguments);
  Verification verification = ParseFindings(python.Verify(arguments), pairing, run.log);
  if (verification.first_divergence) Trace(verification, pairing, reference->interface);
  run.report.verification = verification;
  results.Commit();
  return verification;
}

absl::StatusOr<Verification> Verify(const VerifyOptions& options) {
  Invocation run("verify", options.source, options.report, options.on_message);
  run.report.onnx = options.onnx;
  run.files.Reads("is the ONNX model", {options.onnx});
  DeclareFiles(options.comparison, run.files);
  return run.Run([&] {
    if (options.onnx.empty())
      FailUsage("name the converted model with --onnx, or use 'convert --verify'");
    CheckOptions(options.comparison);
    return VerifyOrThrow(options, /*is_fresh=*/false, run);
  });
}

}  // namespace tf2onnx
