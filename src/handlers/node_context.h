#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "onnx_ops/builder.h"
#include "onnx_ops/target.h"

namespace tf2onnx {

// What a handler sees of one TensorFlow node. The inputs are ONNX values, with their types and,
// where known, their constant contents.
class NodeContext {
 public:
  NodeContext(const Node& source, Values inputs, Builder& builder, Target target)
      : source_(source), inputs_(std::move(inputs)), builder_(builder), target_(target) {}

  Builder& builder() { return builder_; }
  const std::string& op() const { return source_.op; }
  // The target. Handlers ask only where an older opset needs another algorithm.
  const Target& target() const { return target_; }
  int opset() const { return target_.opset; }
  // Refuses an older target. The user is then told the lowest opset that works.
  void RequireOpset(int lowest, std::string_view what) const;
  // The TensorFlow node itself.
  const Node& source() const { return source_; }

  const Values& inputs() const { return inputs_; }
  int64_t input_count() const { return std::ssize(inputs_); }
  Value* input(int64_t index) const;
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

  int64_t output_count() const { return source_.output_count(); }
  DType output_dtype(int64_t index = 0) const { return source_.output(index)->dtype(); }

  // Shown once however many nodes say the same, and only if an output needs the node.
  void Warn(std::string message) { warnings_.push_back(std::move(message)); }
  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  const Node& source_;
  Values inputs_;
  Builder& builder_;
  Target target_;
  std::vector<std::string> warnings_;
};

// Counts a negative axis from the end where the rank is known, as opsets below 11 need.
int64_t ResolveAxis(int64_t axis, const Value* x, int64_t added_axes = 0);

}  // namespace tf2onnx
