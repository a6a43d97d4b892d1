#include <algorithm>

#include "ir/match.h"
#include "ir/regions.h"
#include "legalize/onnx/rules.h"

namespace tf2onnx {
namespace {

bool IsList(const Value* value) { return value != nullptr && value->type.list.has_value(); }

bool BranchesDiffer(const Node& node) {
  const std::vector<Graph*> branches = RegionsOf(node);
  const auto same_shape = [](const Value* a, const Value* b) {
    return a->has_rank() && b->has_rank() && SameDims(a->dims(), b->dims());
  };
  return !std::ranges::equal(branches[0]->outputs(), branches[1]->outputs(), same_shape);
}

}  // namespace

bool HasRegionsOrLists(const Node& node) {
  return IsOneOf(node.op, {"If", "Loop"}) || std::ranges::any_of(node.inputs(), IsList) ||
         std::ranges::any_of(node.outputs(), IsList);
}

void CheckRegionsAndLists(const Node& node, int opset) {
  const auto require = [&](int lowest, bool applies, std::string_view what) {
    if (applies && opset < lowest) Fail(ErrorKind::kWrongOpset, "needs ", node.op, what);
  };
  const Values outputs = node.outputs();
  if (RegionsOf(node).empty()) {
    require(11, true, "");
    return;
  }
  require(16, std::ranges::count(outputs, DType::kBFloat16, &Value::dtype) > 0, " for bfloat16");
  require(13, std::ranges::any_of(outputs, IsList), " with a sequence");
  require(11, node.op == "If" && BranchesDiffer(node), " whose branches give different shapes");
  require(11, node.op == "Loop" && OwnInputCount(node) == kFirstCarried, " that carries nothing");
}

}  // namespace tf2onnx
