#pragma once

#include <variant>

#include "absl/container/flat_hash_map.h"
#include "ir/problem.h"
#include "legalize/target_options.h"
#include "onnx_ops/builder.h"
#include "tf_ops/target_ops.h"

// Spelling turns the IR's ops into those of tf_ops/target_ops.h. This folder has what TensorFlow
// and TFLite share; each adds its own rules through a SpellingTarget.
namespace tf2onnx {

struct Spelling;

// Returns what replaces the node: ops of the target, or simpler ops of the IR, which are spelled in
// turn. Null or no values pass the node on to the next rule.
using SpellingRule = std::variant<Value* (*)(const Spelling&), Values (*)(const Spelling&)>;
using SpellingRules = absl::flat_hash_map<std::string_view, SpellingRule>;

struct SpellingTarget {
  // For messages.
  std::string_view name;
  TargetKernel (*kernel)(std::string_view op);
  // Whether it refuses tensors of unknown rank.
  bool needs_ranks = false;
  // Whether ops should suit XNNPACK and the GPU delegate.
  bool is_for_phones = false;
  // The op that makes float32 of weights that are stored as float16.
  std::string_view restoring_op = "Cast";
  // If set, says which nodes stay as they are, for a later pass of the target.
  bool (*keeps)(const Node&) = nullptr;
  // These run before the layout pass, which then removes most of the Transposes that they add.
  SpellingRules channels_last_rules;
  // These are tried before the rules that all targets share.
  SpellingRules rules;
};

// Add a node of the target's op, with the given result types.
Values EmitMany(Builder& b, std::string_view op, const Values& inputs,
                const std::vector<Type>& types, Attributes attributes = {});
Value* Emit(Builder& b, std::string_view op, const Values& inputs, const Type& type,
            Attributes attributes = {});
std::vector<Type> TypesOf(const Values& values);

// What a rule is given.
struct Spelling {
  Value* input(int64_t index) const { return node.input(index); }
  template <typename T>
  const T& attr(std::string_view name) const {
    return node.attributes.Get<T>(name);
  }
  const Type& type() const { return node.output()->type; }
  // Emits the target's op with the node's result type.
  Value* As(std::string_view op, const Values& inputs, Attributes attributes = {}) const {
    return Emit(b, op, inputs, type(), std::move(attributes));
  }
  Value* Int32(Value* x) const { return b.Cast(x, DType::kInt32); }
  Value* Int32(int64_t number) const { return b.Scalar(DType::kInt32, number); }

  Builder& b;
  const Node& node;
  const SpellingTarget& target;
};

// The optimizer's passes that suit an export, with "empty-tensors" and "channels-last". They keep a
// reference to `target`.
std::vector<Pass> PassesBeforeSpelling(const SpellingTarget& target, const Log& log);

// Spells the graph and its regions. If no node was refused, merges duplicates and runs `last_pass`.
Problems SpellGraph(Graph& graph, const SpellingTarget& target, const Pass& last_pass,
                    const TargetOptions& options);

// Stores the float32 weights of a spelled graph as float16. The target's `restoring_op` makes each
// float32 again, so the model still computes in float32.
void HalveWeights(Graph& graph, std::string_view restoring_op, const Log& log);

}  // namespace tf2onnx
