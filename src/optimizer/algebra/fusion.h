#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "base/log.h"
#include "onnx_ops/rewrite.h"

// A fusion replaces a node, with some of the nodes above it, in three steps:
//
// 1. The pattern, from ir/pattern.h or algebra.h. If it does not match: `return nullptr`.
// 2. The checks. If one fails, the node is a near miss: `return why_not("the reason")`.
// 3. The rewrite, which returns the value that replaces the node's result.
namespace tf2onnx {

// Keeps the first reason why a node was not fused.
class WhyNot {
 public:
  template <typename... Parts>
  std::nullptr_t operator()(const Parts&... parts) {
    if (reason_.empty()) reason_ = absl::StrCat(parts...);
    return nullptr;
  }

  const std::string& reason() const { return reason_; }

 private:
  std::string reason_;
};

using Fusion = std::function<Value*(Builder&, const Node&, WhyNot&)>;

// Offers each node to `fusion`, and returns whether anything changed. Logs each near miss as the
// detail "<pass>: not fused at <node>: <reason>".
bool FuseNodes(Graph& graph, std::string_view pass, const Log& log, const Fusion& fusion,
               NewNodes new_nodes = NewNodes::kSkip);

}  // namespace tf2onnx
