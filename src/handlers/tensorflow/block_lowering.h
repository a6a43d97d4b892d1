#pragma once

#include <functional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "handlers/custom_ops.h"
#include "normalize/control_flow/raise_control_flow.h"
#include "onnx_ops/builder.h"

namespace tf2onnx {

struct Failure {
  const Node* node;
  Error error;
  // It matters only if one of the outputs from this one on is read.
  int64_t first_output = 0;
  // It may be no more than the result of an earlier failure.
  bool is_secondary = false;
};

// Lowers nodes, conditionals and loops, and remembers what became of each source tensor. A node
// that fails gives "Opaque" values, and lowering goes on.
class BlockLowering {
 public:
  // Takes a tensor that the user cuts at, with the type found for it, and gives its replacement.
  using CutBinder = std::function<Value*(const Value*, const Type&)>;

  BlockLowering(int opset, const CustomOps& custom_ops, const ValueSet& cut, CutBinder bind_cut)
      : opset_(opset), custom_ops_(custom_ops), cut_(cut), bind_cut_(std::move(bind_cut)) {}

  void Bind(const Value* source, Value* value, bool is_doubtful = false);
  // Gives the block's results.
  Values Lower(Builder& builder, const Block& block);

  const absl::flat_hash_map<const Value*, Type>& types() const { return types_; }
  const std::vector<Failure>& failures() const { return failures_; }
  const absl::flat_hash_map<const Node*, std::vector<std::string>>& warnings() const {
    return warnings_;
  }

 private:
  struct Binding {
    Value* value;
    // At or below a failure.
    bool is_doubtful;
  };

  Binding Find(Builder& builder, const Value* source);
  Values LowerSteps(Builder& builder, const Block& block, const NodeSet& skipped);
  void BindOutputs(Builder& builder, const Node& node, const Values& results, bool is_doubtful);
  void LowerNode(Builder& builder, const Node& node);
  void LowerConditional(Builder& builder, const Conditional& conditional);
  Values LowerBranches(Builder& builder, const Conditional& conditional, Value* selector,
                       int64_t begin, int64_t end);
  void LowerLoop(Builder& builder, const WhileLoop& loop);
  void CountPass(const WhileLoop& loop);
  NodeSet SameInEachTest(const WhileLoop& loop) const;
  // Runs a step that gives the outputs of several nodes; none where it fails.
  Values Guarded(const Node& blamed, const std::function<Values()>& step);

  int opset_;
  const CustomOps& custom_ops_;
  const ValueSet& cut_;
  CutBinder bind_cut_;
  absl::flat_hash_map<const Value*, Binding> bindings_;
  absl::flat_hash_map<const Value*, Type> types_;
  absl::flat_hash_map<const Node*, Type> carried_types_;
  absl::flat_hash_map<const WhileLoop*, int> passes_;
  int most_passes_ = 0;
  std::vector<Failure> failures_;
  absl::flat_hash_map<const Node*, std::vector<std::string>> warnings_;
  // Counts the uses of doubtful values, which tells whether a loop or conditional had any.
  int64_t doubts_ = 0;
};

}  // namespace tf2onnx
