#pragma once

#include <functional>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "handlers/custom_ops.h"
#include "handlers/registry.h"
#include "ir/problem.h"
#include "ir/traversal.h"

namespace tf2onnx {

struct LoweringOptions {
  const Registry& registry;
  Target target;
  CustomOps custom_ops;
};

// The value that stands for a source tensor. It is in doubt if its node failed, or one above it.
struct Binding {
  Value* value = nullptr;
  bool is_doubtful = false;
};

struct Failure {
  Problem problem;
  // It matters only if one of the node's outputs from this one on is read.
  int64_t first_output = 0;
  // It may be no more than the result of an earlier failure.
  bool is_secondary = false;
};

// Lowers one node at a time, of any dialect, and remembers what became of each source tensor. A
// node that fails gives "Opaque" values, so that lowering can go on.
class NodeLowering {
 public:
  // Takes a tensor that the user cuts at, with the type found for it, and gives its replacement.
  using CutBinder = std::function<Value*(const Value*, const Type&)>;

  explicit NodeLowering(const LoweringOptions& options, ValueSet cut = {},
                        CutBinder bind_cut = nullptr)
      : options_(options), cut_(std::move(cut)), bind_cut_(std::move(bind_cut)) {}

  const LoweringOptions& options() const { return options_; }
  const ValueSet& cut() const { return cut_; }

  // Also names the value after the source tensor, and notes its type.
  void Bind(const Value* source, Binding binding);
  // For a value that stands for the tensor only inside a region.
  void BindInside(const Value* source, Binding binding) { bindings_[source] = binding; }
  // Outputs past the end of `results` have failed. A null result is one that nothing reads.
  void BindOutputs(Builder& builder, const Node& node, const Values& results, bool is_doubtful);
  bool IsBound(const Value* source) const { return bindings_.contains(source); }
  // As `builder` sees it.
  Binding Find(Builder& builder, const Value* source);

  // `sources` are the tensors that the node reads: its inputs, or others that are equal to them.
  void Lower(Builder& builder, const Node& node, const Values& sources);
  // For NodeContext::Run(). A node that fails in the graph makes `owner` fail.
  Values LowerGraph(Builder& builder, const Node& owner, const Graph& graph, const Values& inputs);
  // About the node that Lower() is working on.
  void Warn(std::string message);

  absl::flat_hash_map<const Value*, Type> types;
  std::vector<Failure> failures;
  absl::flat_hash_map<const Node*, std::vector<std::string>> warnings;

 private:
  Values Dispatch(Builder& builder, const Node& node, const Values& sources);
  void Name(const Value& source, Value& value) const;

  const LoweringOptions& options_;
  ValueSet cut_;
  CutBinder bind_cut_;
  absl::flat_hash_map<const Value*, Binding> bindings_;
  absl::flat_hash_map<const Node*, int> region_runs_;
  const Node* current_ = nullptr;
  // Whether the nodes are those of an op's definition, which have no names of their own.
  bool is_in_definition_ = false;
};

// A value that stands for the result of a node that failed.
Value* Opaque(Builder& builder, const Type& type);

// The type of the value that stands for a source tensor, and the way back.
Type LoweredType(const Type& source);
Type SourceType(const Value& source, const Type& lowered);

}  // namespace tf2onnx
