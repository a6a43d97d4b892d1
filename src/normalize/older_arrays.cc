// Before TensorFlow 1.0, a TensorArray had no flow of its own: any float started the chain of its
// writes. Lowering takes the flow for the list, so the chain is tied to the array here.
#include <algorithm>

#include "absl/strings/strip.h"
#include "ir/match.h"
#include "normalize/passes.h"
#include "tf_ops/flow_ops.h"
#include "tf_ops/op_defaults.h"

namespace tf2onnx {
namespace {

bool IsOlderArrayOp(const Node& node, std::initializer_list<std::string_view> verbs) {
  return !node.defect && node.op.starts_with("TensorArray") &&
         IsOneOf(absl::StripSuffix(absl::StripPrefix(node.op, "TensorArray"), "V2"), verbs);
}

bool WritesArray(const Node& node) {
  return node.op.starts_with("TensorArray") && node.output_count() == 1 &&
         IsOneOf(absl::StripSuffix(
                     absl::StripSuffix(absl::StripPrefix(node.op, "TensorArray"), "V2"), "V3"),
                 {"Write", "Scatter", "Split"});
}

bool PassesOn(const Node& node) {
  return IsGate(node) || IsMerge(node) || IsExit(node) || IsNextIteration(node) ||
         (!node.defect && IsOneOf(node.op, {"Identity", "RefIdentity"}));
}

void RenameToV3(Node& node) {
  node.op = absl::StrCat(absl::StripSuffix(node.op, "V2"), "V3");
  AddDefaultAttributes(node);
}

class ArrayUpgrade {
 public:
  explicit ArrayUpgrade(Node& array) : array_(array) {}

  void Run() {
    RenameToV3(array_);
    flow_ = array_.AddOutput({DType::kFloat32, Dims{}});
    Values handles = {array_.output()};
    for (size_t i = 0; i < handles.size(); ++i) {
      handles[i]->type = {DType::kResource, std::nullopt};
      // Tying a flow may change the list.
      for (const Use& use : std::vector(handles[i]->uses())) {
        if (use.index == 0) VisitUser(*use.node, handles);
      }
    }
  }

 private:
  void VisitUser(Node& user, Values& handles) {
    if (PassesOn(user) && !IsMerge(user)) {
      user.op = absl::StripPrefix(user.op, "Ref");
      user.attributes.Set("T", DType::kResource);
      std::ranges::copy(user.outputs(), std::back_inserter(handles));
    } else if (IsOlderArrayOp(user, {"Close"})) {
      RenameToV3(user);
    } else if (IsOlderArrayOp(user,
                              {"Write", "Read", "Gather", "Scatter", "Concat", "Split", "Size"})) {
      RenameToV3(user);
      TieFlow(user);
    }
  }

  // Follows the flow up to where it starts, and lets it start at the array.
  void TieFlow(Node& user) {
    std::vector<Use> pending = {{&user, std::ssize(user.inputs()) - 1}};
    while (!pending.empty()) {
      const auto [node, index] = pending.back();
      pending.pop_back();
      Value* flow = node->input(index);
      Node& above = *flow->producer();
      if (flow == flow_ || WritesArray(above) || (PassesOn(above) && !seen_.insert(&above).second))
        continue;
      if (PassesOn(above)) {
        const int64_t count = IsMerge(above) ? std::ssize(above.inputs()) : 1;
        for (int64_t i = 0; i < count; ++i) pending.push_back({&above, i});
      } else if (above.op == "Const") {
        node->SetInput(index, flow_);
      } else {
        user.defect =
            Error(ErrorKind::kUnsupported,
                  absl::StrCat("its flow must come from its own array, not from ", above.name));
      }
    }
  }

  Node& array_;
  Value* flow_ = nullptr;
  NodeSet seen_;
};

}  // namespace

void UpgradeOlderArrays(Graph& graph) {
  for (Node& node : graph.nodes()) {
    if (IsOlderArrayOp(node, {""}) && node.output_count() == 1) ArrayUpgrade(node).Run();
  }
}

}  // namespace tf2onnx
