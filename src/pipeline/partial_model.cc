#include "pipeline/partial_model.h"

#include "absl/container/flat_hash_set.h"

namespace tf2onnx {

bool AddFailedNodes(const Interface& interface, const Problems& problems, NodeSet& failed) {
  const size_t known = failed.size();
  absl::flat_hash_set<std::string_view> names;
  for (const Problem& problem : problems) {
    if (problem.source != nullptr) {
      failed.insert(problem.source);
    } else {
      names.insert(problem.node);
    }
  }
  for (const Node* node : interface.NeededNodes()) {
    if (names.contains(node->name)) failed.insert(node);
  }
  return failed.size() > known;
}

std::optional<PartialModel> TranslatePart(const Interface& whole, int opset,
                                          const TranslationSettings& settings) {
  // A failure can hide others below it.
  constexpr int kMostRounds = 8;
  NodeSet failed;
  AddFailedNodes(whole, Translate(whole, opset, settings).problems, failed);
  for (int round = 0; round < kMostRounds; ++round) {
    const std::optional<Cut> cut = CutOut(whole, failed);
    if (!cut) break;
    const Interface part = InterfaceAt(whole, *cut);
    Translation translation = Translate(part, opset, settings);
    if (translation.ok()) return PartialModel{*cut, std::move(translation)};
    if (!AddFailedNodes(part, translation.problems, failed)) break;
  }
  for (const Cut& cut : SuggestCuts(whole, failed)) {
    Translation translation = Translate(InterfaceAt(whole, cut), opset, settings);
    if (translation.ok()) return PartialModel{cut, std::move(translation)};
  }
  return std::nullopt;
}

}  // namespace tf2onnx
