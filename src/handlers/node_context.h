#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ir/axes.h"
#include "onnx_ops/builder.h"
#include "onnx_ops/target.h"

namespace tf2onnx {

class NodeLowering;
class Registry;

// What a handler sees of one source node. The inputs are values of the graph that is being built,
// with their types and, where known, their constant contents.
class NodeContext {
 public:
  NodeContext(const Node& source, Values inputs, Builder& builder, NodeLowering& lowering)
      : source_(source), inputs_(std::move(inputs)), builder_(builder), lowering_(lowering) {}
  // The same node on other inputs, and perhaps inside a region.
  NodeContext With(Values inputs, Builder& builder) const {
    return {source_, std::move(inputs), builder, lowering_};
  }

  // For a node that stands in for this one.
  NodeContext For(const Node& stand_in, Values inputs) const {
    return {stand_in, std::move(inputs), builder_, lowering_};
  }

  Builder& builder() const { return builder_; }
  const std::string& op() const { return source_.op; }
  const Target& target() const;
  // Handlers ask for it only where an older opset needs another algorithm.
  int opset() const { return target().opset; }
  // Refuses an older target. The user is then told the lowest opset that works.
  void RequireOpset(int lowest, std::string_view what) const;

  const Node& source() const { return source_; }

  const Values& inputs() const { return inputs_; }
  int64_t input_count() const { return std::ssize(inputs_); }
  Value* input(int64_t index) const;
  // Null where it is left out.
  Value* optional_input(int64_t index) const;
  // Fails unless it has one element.
  Value* scalar_input(int64_t index) const { return builder_.Reshape(input(index), Ints{}); }
  // For an op that accepts only this rank, which then is known even if it was not.
  Value* input_of_rank(int64_t index, int64_t rank);
  // Fail unless the input is constant; `what` names it in the message.
  Ints ConstantInts(int64_t index, std::string_view what) const;
  int64_t ConstantInt(int64_t index, std::string_view what) const;

  bool has_attr(std::string_view name) const { return source_.attributes.Has(name); }
  template <typename T>
  const T& attr(std::string_view name) const {
    return source_.attributes.Get<T>(name);
  }
  template <typename T>
  T attr_or(std::string_view name, T fallback) const {
    return source_.attributes.GetOr(name, std::move(fallback));
  }

  // An integer attribute that stands for true or false.
  bool flag(std::string_view name) const { return attr_or<int64_t>(name, 0) != 0; }
  // The attribute "axis", counted from the front of the first input.
  int64_t axis() const { return NormalizeAxis(attr_or<int64_t>("axis", 0), input(0)->rank()); }

  int64_t output_count() const { return source_.output_count(); }
  DType output_dtype(int64_t index = 0) const { return source_.output(index)->dtype(); }

  // Whether the node has this output, and anything reads it.
  bool Needs(int64_t output) const;

  // Runs the handler of another op, of any dialect. Attributes that are left out get their
  // defaults. Without `output_dtypes`, the op has one output, of its first input's type.
  Values LowerAs(Dialect dialect, std::string_view op, const Values& inputs,
                 Attributes attributes = {}, std::vector<DType> output_dtypes = {}) const;
  // Builds a region of the node, or a graph without captures, on these inputs.
  Values Run(Builder& builder, const Graph& graph, const Values& inputs) const;
  // Shown once however many nodes say the same, and only if an output needs the node.
  void Warn(std::string message) const;
  const Registry& registry() const;

 private:
  const Node& source_;
  Values inputs_;
  Builder& builder_;
  NodeLowering& lowering_;
};

// Counts a negative axis from the end where the rank is known, as opsets below 11 need.
int64_t ResolveAxis(int64_t axis, const Value* x, int64_t added_axes = 0);

}  // namespace tf2onnx
