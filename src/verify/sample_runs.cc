#include "verify/sample_runs.h"

#include "base/file_system.h"
#include "pipeline/onnx_input.h"
#include "verify/plan.h"

namespace tf2onnx {
namespace {

constexpr PythonTask kMeasuring = {
    "run the model on the samples",
    "--quantize with --data needs Python 3.9 or newer with 'pip install ai-edge-litert'; name it "
    "with --python.",
    "LiteRT may have run out of memory; try smaller samples."};

constexpr char kReferenceFile[] = "float.tflite";

TensorError ParseTensorError(const Json& json) {
  if (json.is_null()) return {};
  return {.error = json.at("error").get<double>(),
          .absolute_error = json.at("absolute_error").get<double>()};
}

}  // namespace

SampleRuns::SampleRuns(const ExportOptions& options, const SourceModel& model,
                       const Interface& interface, const Log& log)
    : interface_(interface), log_(log), python_(options.python, log), data_(options.data) {
  plan_ = {{"reference", kReferenceFile},
           {"candidates", Json::array()},
           {"output_count", interface.outputs.size()},
           {"channels_last", Json::array()},
           {"other_names", Json::array()}};
  for (const Port& port : interface.inputs) {
    if (port.layout == Layout::kChannelsLast) plan_["channels_last"].push_back(port.written_name);
  }
  // The file may serve the whole model, of which only a part is exported.
  for (const auto* entries : {&model.signatures[0].inputs, &model.signatures[0].outputs}) {
    for (const Signature::Entry& entry : *entries) plan_["other_names"].push_back(entry.tensor);
  }
}

void SampleRuns::WriteModel(const Translation& translation, const std::string& name) const {
  const std::string path = python_.PathOf(name);
  EmitterOf(ExportFormat::kTflite)
      .write(*translation.graph, interface_, {.path = path, .output = path}, Log());
}

void SampleRuns::SetReference(const Translation& translation) {
  WriteModel(translation, kReferenceFile);
}

void SampleRuns::AddCandidate(const Translation& translation) {
  const std::string name = absl::StrCat("quantized", plan_["candidates"].size(), ".tflite");
  WriteModel(translation, name);
  plan_["candidates"].push_back(name);
}

Json SampleRuns::Ask() {
  log_.Progress("measuring");
  python_.Write("plan.json", Dump(plan_));
  const std::vector<std::string> arguments = {"--calibrate", "--data=" + data_,
                                              "--plan=" + python_.PathOf("plan.json")};
  Json answer = ParseAnswer(python_.Ask(arguments, kMeasuring), log_);
  sample_count_ = answer.at("sample_count");
  error_limit_ = answer.at("error_limit");
  return answer;
}

std::vector<ProbedRanges> SampleRuns::Ranges() {
  const Json answer = Ask();
  std::vector<ProbedRanges> choices;
  for (const Json& share : answer.at("clipped_shares")) {
    ProbedRanges choice = {share.get<double>()};
    for (const Json& seen : answer.at("ranges")) {
      std::optional<SeenRange>& range = choice.ranges.emplace_back();
      if (seen.is_null()) continue;
      range = {seen.at("low"), seen.at("high"), seen.at("is_wide")};
      if (!range->is_wide)
        range->bulk = seen.at("bulks").at(choices.size()).get<std::pair<double, double>>();
    }
    choices.push_back(std::move(choice));
  }
  return choices;
}

std::vector<std::vector<TensorError>> SampleRuns::Errors() {
  const Json answer = Ask();
  for (const Json& name : std::exchange(plan_["candidates"], Json::array()))
    RemoveFile(python_.PathOf(name));
  std::vector<std::vector<TensorError>> errors;
  for (const Json& candidate : answer.at("errors")) {
    errors.emplace_back();
    for (const Json& tensor : candidate) errors.back().push_back(ParseTensorError(tensor));
  }
  return errors;
}

}  // namespace tf2onnx
