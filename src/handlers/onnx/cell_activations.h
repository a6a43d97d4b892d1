#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "handlers/node_context.h"

namespace tf2onnx {

// The activations of an LSTM, GRU or RNN, in the order of its directions.
class CellActivations {
 public:
  CellActivations(const NodeContext& node, int64_t gates, int64_t directions);

  Value* Apply(Builder& b, size_t place, Value* x) const;

  struct Function {
    std::string_view op;
    int parameter_count = 0;
    // Without a value where ONNX and ONNX Runtime agree on no default.
    std::optional<float> alpha;
    std::optional<float> beta;
  };

 private:
  const NodeContext& node_;
  std::vector<Function> functions_;
};

}  // namespace tf2onnx
