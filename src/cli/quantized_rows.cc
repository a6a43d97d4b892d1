#include "cli/quantized_rows.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "cli/summaries.h"

namespace tf2onnx {
namespace {

std::string CountOf(int64_t count, const char* noun) {
  return absl::StrCat(count, " ", noun, count == 1 ? "" : "s");
}

std::string WorstLayerRows(std::vector<LayerError> layers) {
  constexpr size_t kMostLayers = 5;
  std::ranges::stable_sort(layers, std::greater<>(), &LayerError::added_error);
  layers.resize(std::min(layers.size(), kMostLayers));
  std::string text;
  for (const LayerError& layer : layers) {
    text += Row(text.empty() ? "worst" : "",
                absl::StrFormat("adds %5.1f%%, error %5.1f%%  %s%s", 100 * layer.added_error,
                                100 * layer.result.error.value_or(0), layer.node,
                                layer.op.empty() ? "" : " (" + layer.op + ")"));
  }
  return text;
}

}  // namespace

std::string QuantizedRows(const Quantized& quantized) {
  std::string text = absl::StrCat("int8 weights in ", CountOf(quantized.weight_count, "operator"));
  if (quantized.mode == QuantizeMode::kInt8)
    absl::StrAppend(&text, ", int8 data in ", quantized.integer_op_count);
  if (quantized.sample_count > 0)
    absl::StrAppend(&text, "; measured on ", CountOf(quantized.sample_count, "sample"));
  text = Row("quantized", text);
  if (quantized.clipped_share > 0) {
    text += Row("", absl::StrFormat(
                        "the ranges leave out the rarest %g%% of values, which lowers the error",
                        100 * quantized.clipped_share));
  }
  const auto count = [](std::string* out, const auto& entry) {
    absl::StrAppend(out, entry.second, " ", entry.first);
  };
  if (!quantized.float_ops.empty())
    text += Row("in float", absl::StrJoin(quantized.float_ops, ", ", count));
  text += WorstLayerRows(quantized.layers);
  for (const auto& [name, error, absolute_error] : quantized.outputs) {
    text += Row("error", error ? absl::StrFormat("%s  %.1f%%  max abs %.1e", name, 100 * *error,
                                                 absolute_error.value_or(0))
                               : name + "  can't be compared: it is empty, or has another shape");
  }
  return text;
}

}  // namespace tf2onnx
