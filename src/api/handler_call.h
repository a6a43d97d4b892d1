#pragma once

#include <map>
#include <optional>
#include <string>

#include "handlers/custom_ops.h"
#include "tf2onnx/handler.h"

namespace tf2onnx {

// One call of a user's handler: the tensors that it holds, and its first mistake.
class HandlerCall {
 public:
  explicit HandlerCall(NodeContext& node);

  Values Run(const OpHandler& handler);

  NodeContext& node() { return node_; }
  TensorRef Lend(Value* value);
  // Null for an empty one.
  Value* OptionalValue(TensorRef tensor) const;
  Value* ValueOf(TensorRef tensor) const;

  // Keeps exceptions out of the user's code. After a failure it gives a default value.
  template <typename Step>
  auto Try(const Step& step) -> decltype(step()) {
    try {
      if (!failure_) return step();
    } catch (const std::exception& error) {
      Record(error);
    }
    return {};
  }

 private:
  void Record(const std::exception& error);
  Values ResultsOf(const TensorRefs& tensors) const;

  NodeContext& node_;
  uint64_t serial_;
  Values lent_;
  std::optional<Error> failure_;
};

// `handlers` must outlive the result.
CustomOps WithHandlers(CustomOps custom, const std::map<std::string, OpHandler>& handlers);

}  // namespace tf2onnx
