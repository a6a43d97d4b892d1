#include "cli/verdicts.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "cli/summaries.h"

namespace tf2onnx {
namespace {

bool Differs(const Comparison& comparison) { return comparison.verdict == "mismatch"; }

std::string Figures(const Comparison& comparison) {
  std::string text;
  if (comparison.absolute_error && comparison.relative_error) {
    text =
        absl::StrFormat("max abs %.1e  max rel %.1e  cosine %s  ", *comparison.absolute_error,
                        *comparison.relative_error,
                        comparison.cosine ? absl::StrFormat("%.6f", *comparison.cosine) : "none");
  }
  return absl::StrCat(text, Differs(comparison) ? "MISMATCH" : comparison.verdict,
                      comparison.note.empty() ? "" : " (" + comparison.note + ")");
}

std::string DivergenceRows(const Divergence& divergence) {
  constexpr size_t kMostNodes = 8;
  const ValueOrigin& value = divergence.layer.value;
  std::string text = absl::StrCat("first divergence at ", Printable(value.source_node), "\n");
  text += Row("", "source node  " + value.source_node);
  std::vector<std::string> others = divergence.source_nodes;
  std::erase(others, value.source_node);
  if (others.size() > kMostNodes) {
    others.erase(others.begin(), others.end() - kMostNodes);
    others[0] = "...";
  }
  if (!others.empty()) text += Row("", "fused with   " + absl::StrJoin(others, ", "));
  text += Row("", absl::StrCat("ONNX node    ", value.onnx_node, " (", value.onnx_op, ")"));
  text += Row("", "tensor       " + value.source_tensor);
  Comparison layer = divergence.layer;
  if (!Differs(layer)) layer.verdict = "within the tolerance, but far above the layers before";
  return text + Row("", Figures(layer));
}

}  // namespace

std::string Summarize(const Verification& verification) {
  constexpr size_t kMostSamples = 8;
  std::string text;
  if (verification.first_divergence) text = DivergenceRows(*verification.first_divergence);
  const std::vector<std::string>& samples = verification.samples;
  for (size_t i = 0; i < std::min(samples.size(), kMostSamples); ++i) {
    if (!samples[i].empty()) text += Row("sample", samples[i]);
  }
  if (samples.size() > kMostSamples)
    text += Row("", absl::StrCat("and ", samples.size() - kMostSamples, " more"));
  int width = 0;
  for (const Comparison& output : verification.outputs)
    width = std::max<int>(width, output.value.name.size());
  for (const Comparison& output : verification.outputs)
    text += Row("output", absl::StrFormat("%-*s  %s", width, output.value.name, Figures(output)));
  const std::vector<Comparison>& layers = verification.layers;
  if (!layers.empty()) {
    text += Row("layers", absl::StrCat(layers.size(), " compared, ",
                                       std::ranges::count_if(layers, Differs), " differ"));
  }
  const std::string verdict =
      absl::StrCat("the model in ", verification.candidate,
                   verification.passed ? " matches " : " differs from ", verification.reference,
                   verification.passed || !layers.empty() ? "" : "; --layers finds where");
  return text + Row(verification.passed ? "verified" : "FAILED", verdict);
}

}  // namespace tf2onnx
