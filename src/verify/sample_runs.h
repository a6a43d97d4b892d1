#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/json.h"
#include "legalize/quantize/ranges.h"
#include "loader/loader.h"
#include "pipeline/translation.h"
#include "tf2onnx/export.h"
#include "verify/python_side.h"

namespace tf2onnx {

struct ProbedRanges {
  // The share of a tensor's values that may lie beyond its bulk, at each end.
  double clipped_share = 0;
  // For each probe; nothing for a tensor that was always empty.
  std::vector<std::optional<SeenRange>> ranges;
};

// Runs scratch TFLite models in LiteRT on the samples of --data. calibration.py is the other side.
class SampleRuns {
 public:
  SampleRuns(const ExportOptions& options, const SourceModel& model, const Interface& interface,
             const Log& log);

  // The float model, with a probe for each tensor.
  void SetReference(const Translation& translation);

  // Once whole, and then with ever more outliers left out of the bulk.
  std::vector<ProbedRanges> Ranges();

  // Adds a model to the next call of Errors(). It has all the probes, or none.
  void AddCandidate(const Translation& translation);
  // For each candidate: of its outputs, and then of its probes.
  std::vector<std::vector<TensorError>> Errors();

  int64_t sample_count() const { return sample_count_; }
  // From which an output counts as badly off.
  double error_limit() const { return error_limit_; }

 private:
  void WriteModel(const Translation& translation, const std::string& name) const;
  Json Ask();

  const Interface& interface_;
  const Log& log_;
  const PythonSide python_;
  std::string data_;
  Json plan_;
  int64_t sample_count_ = 0;
  double error_limit_ = 0;
};

}  // namespace tf2onnx
