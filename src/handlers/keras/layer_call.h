#pragma once

#include <functional>
#include <set>
#include <string>
#include <string_view>

#include "handlers/keras/argument.h"
#include "handlers/registry.h"
#include "keras_ops/call_record.h"
#include "keras_ops/dtype_policy.h"

namespace tf2onnx {

// What a handler sees of one call of a layer, or of one node of keras.ops.
//
// A setting, an argument or a weight that the handler does not ask for could change the result, so
// the node is then refused. Exceptions are None, and what matters only in training.
class LayerCall {
 public:
  explicit LayerCall(NodeContext& node);

  NodeContext& node() const { return node_; }
  Builder& builder() const { return node_.builder(); }
  const std::string& op() const { return node_.op(); }
  const KerasVersion& version() const { return record_.version; }
  bool is_keras3() const { return version().IsAtLeast(3); }

  const DTypePolicy& policy() const { return policy_; }
  // As a layer does with its inputs: casts floats to the policy's type, and keeps other types.
  Value* Autocast(Value* x) const;

  Argument setting(std::string_view key);
  // The argument at this position, or else the one of this name.
  Argument argument(int64_t position, std::string_view name);
  // The first argument, after Autocast(): one tensor, or a list of them.
  Value* input();
  Values inputs();
  // All of them, for another handler that then answers for them.
  const KerasJson& TakeSettings();
  // For settings, arguments and weights that have no effect here.
  void Ignore(std::initializer_list<std::string_view> names);

  // After Autocast(). Fails unless it fits `shape`, in which Dim() is any size.
  Value* weight(std::string_view role, const Shape& shape = {});
  // As the file has it; null if the layer has no such weight.
  Value* stored_weight(std::string_view role, const Shape& shape = {});
  bool has_weight(std::string_view role) const;

  // Runs a TensorFlow op with one result. Its type is by default that of the first input.
  Value* Tf(const std::string& op, const Values& inputs, Attributes attributes = {},
            DType result = DType::kUnknown) const;

  void RefuseUnread() const;

 private:
  NodeContext& node_;
  CallRecord record_;
  DTypePolicy policy_;
  std::set<std::string, std::less<>> read_names_;
  std::set<int64_t> read_positions_;
};

// Registers a function that takes a LayerCall&, and returns Values or one Value*.
template <typename Function>
void AddLayer(Registry& registry, const OpNames& ops, const Function& function) {
  registry.Add(ops, [function = std::decay_t<Function>(function)](NodeContext& node) {
    LayerCall call(node);
    auto results = function(call);
    call.RefuseUnread();
    return results;
  });
}

}  // namespace tf2onnx
