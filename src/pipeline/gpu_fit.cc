#include "pipeline/gpu_fit.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"
#include "legalize/tflite/cpu_ops.h"

namespace tf2onnx {
namespace {

std::vector<CpuOps> GroupedByReason(const std::vector<CpuOperator>& operators) {
  std::vector<CpuOps> groups;
  std::map<std::pair<std::string_view, std::string_view>, size_t> places;
  std::set<std::pair<size_t, std::string_view>> named;
  for (const auto& [node, op, reason] : operators) {
    const auto [place, is_new] = places.try_emplace({op, reason}, groups.size());
    if (is_new) groups.push_back({.op = std::string(op), .reason = reason});
    CpuOps& group = groups[place->second];
    ++group.count;
    if (named.emplace(place->second, node->name).second) group.nodes.push_back(node->name);
  }
  std::ranges::stable_sort(groups, std::greater<>(), &CpuOps::count);
  return groups;
}

// Where only the batch is free, the advice is tried.
std::string AdviceOnSizes(const Interface& interface, const Graph& graph,
                          const TranslationSettings& settings) {
  std::vector<std::string> free_inputs;
  bool only_batch = true;
  for (const Value* input : graph.inputs()) {
    if (!input->has_rank() || StaticSizes(input->type.shape)) continue;
    free_inputs.push_back(input->name);
    only_batch = only_batch && StaticSizes(Dims(input->dims().begin() + 1, input->dims().end()));
  }
  if (free_inputs.empty()) return "";
  if (!only_batch)
    return absl::StrCat("fewer stay if --inputs fixes the sizes of ", ListOf(free_inputs, 3));
  Interface fixed = interface;
  fixed.batch = 1;
  try {
    const Translation tried = Translate(
        fixed, kNewestOpset, {.emitter = settings.emitter, .optimize = settings.optimize});
    if (!tried.ok()) return "";
    const size_t count = GpuVerdict(*tried.graph).on_cpu.size();
    if (count >= GpuVerdict(graph).on_cpu.size()) return "";
    return count == 0 ? "none stay with --batch 1" : "fewer stay with --batch 1";
  } catch (const Error&) {
    return "";  // The model does not work with a batch of 1.
  }
}

}  // namespace

std::optional<GpuFit> GpuFitOf(const Interface& interface, const Translation& translation,
                               const TranslationSettings& settings) {
  if (settings.emitter->runtime != Runtime::kLiteRt || !translation.ok()) return std::nullopt;
  const GpuVerdict verdict(*translation.graph);
  return GpuFit{.op_count = verdict.operator_count,
                .gpu_op_count = verdict.operator_count - std::ssize(verdict.on_cpu),
                .cpu_ops = GroupedByReason(verdict.on_cpu),
                .advice = verdict.reads_input_sizes
                              ? AdviceOnSizes(interface, *translation.graph, settings)
                              : ""};
}

}  // namespace tf2onnx
