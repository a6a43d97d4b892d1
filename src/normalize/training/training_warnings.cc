#include "normalize/training/training_warnings.h"

#include <algorithm>
#include <optional>

#include "base/text.h"
#include "tf_ops/flow_ops.h"
#include "tf_ops/scopes.h"

namespace tf2onnx {
namespace {

// The flag that turns off the branch of the node, if an input such as is_training chooses it.
std::optional<std::string> FlagThatSkips(const Node* node, const Scopes& scopes,
                                         const Interface& interface) {
  for (const Scope* scope = scopes.Of(node); scope != nullptr; scope = scope->parent) {
    if (scope->is_loop()) continue;
    const Value* predicate = scope->selector;
    // The two forms of tf.cond put these before their predicate.
    for (const std::string_view op : {"ToBool", "Squeeze"}) {
      const Node& maker = *predicate->producer();
      if (maker.op == op && !maker.defect) predicate = OriginOf(maker.input(0), interface.Cut());
    }
    const auto input = std::ranges::find(interface.inputs, predicate, &Port::value);
    if (input == interface.inputs.end() || predicate->dtype() != DType::kBool) continue;
    return absl::StrCat("--constant ", input->spec.name, scope->branch == 1 ? "=false" : "=true");
  }
  return std::nullopt;
}

}  // namespace

void WarnAboutTrainingMode(const std::vector<Node*>& batch_statistics,
                           const std::vector<Node*>& masks, const Interface& interface,
                           const Log& log) {
  if (batch_statistics.empty() && masks.empty()) return;
  const std::vector<Node*> order = interface.NeededNodes();
  const NodeSet needed(order.begin(), order.end());
  const Scopes scopes(order, interface.Cut());
  const auto warn = [&](std::vector<Node*> nodes, std::string_view layer, std::string_view effect,
                        std::string_view remedy) {
    std::erase_if(nodes, [&](const Node* node) { return !needed.contains(node); });
    if (nodes.empty()) return;
    std::vector<std::string> names(nodes.size());
    std::ranges::transform(nodes, names.begin(), &Node::name);
    const std::optional<std::string> flag = FlagThatSkips(nodes[0], scopes, interface);
    log.Warn(layer, " is in training mode (", ListOf(names, 1), ")",
             flag ? " for one value of an input" : "", ", so ", effect, "; ",
             flag.value_or("--inference-mode"), " ", remedy);
  };
  warn(batch_statistics, "batch norm", "a result depends on the rest of its batch",
       "uses the moving statistics instead");
  warn(masks, "dropout", "results can be random", "removes it");
}

void WarnAboutAugmentation(const std::vector<std::string>& layers, const Log& log) {
  if (layers.empty()) return;
  log.Warn("augmentation is in training mode (", ListOf(layers, 1), "), so results can be random; ",
           "--inference-mode removes it");
}

}  // namespace tf2onnx
