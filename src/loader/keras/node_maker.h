#pragma once

#include <string>
#include <vector>

#include "base/name_pool.h"
#include "ir/graph.h"
#include "keras_ops/call_record.h"

namespace tf2onnx {

// A tensor between layers, with the mask that travels beside it.
struct Flow {
  Value* value = nullptr;
  Value* mask = nullptr;
  // Some releases of Keras 3 give another mask here, and the file does not say which one wrote it.
  bool mask_is_in_doubt = false;
  // In Python a mask hangs on the tensor, and some layers return the very tensor that they got.
  // This is the first value of that tensor; null for `value` itself.
  const Value* tensor = nullptr;
  // What the file says of its type, if anything.
  DType stated_dtype = DType::kUnknown;

  // The same tensor, as the value of a later node.
  Flow As(Value* later) const {
    return {later, mask, mask_is_in_doubt, tensor != nullptr ? tensor : value, stated_dtype};
  }
};
using Flows = std::vector<Flow>;

// The arguments of one call, as in a CallRecord, where an input is one of `operands`.
struct CallArguments {
  // A call on these tensors: on the only one, or on their list.
  static CallArguments On(const Flows& flows);

  // The JSON that stands for a further operand, or null for no value.
  KerasJson Add(const Flow& flow);
  // The tensors in an argument, in order. An item of a list that is None gives a Flow without a
  // value.
  Flows FlowsIn(const KerasJson& argument) const;
  // The argument at this position, or else the one of this name.
  const KerasJson& Argument(size_t position, std::string_view name) const;
  // Whatever its name is.
  Flows FirstArgument() const;

  KerasJson args = KerasJson::array();
  KerasJson kwargs = KerasJson::object();
  Flows operands;
};

// Adds the nodes of a Keras graph, each under a name of its own.
class NodeMaker {
 public:
  NodeMaker(Graph& graph, const KerasVersion& version) : graph_(graph), version_(version) {}

  const KerasVersion& version() const { return version_; }

  Node* Bare(const std::string& op, const std::string& name, const Values& inputs,
             int64_t output_count = 1);
  Value* Constant(const std::string& name, const Tensor& tensor);
  // The weights follow the operands, and have the names of their roles in `roles`.
  Node* Call(const std::string& op, const std::string& name, KerasJson settings,
             const CallArguments& call, int64_t output_count = 1, const Values& weights = {},
             std::vector<std::string> roles = {});
  // A step whose arguments are these tensors, and then `more`.
  Value* Step(const std::string& op, const std::string& name, const Values& inputs,
              KerasJson settings = KerasJson::object(), const KerasJson& more = {});

 private:
  Graph& graph_;
  KerasVersion version_;
  NamePool names_;
  int64_t output_total_ = 0;
};

}  // namespace tf2onnx
