#pragma once

#include <map>
#include <string>
#include <vector>

#include "handlers/registry.h"

namespace tf2onnx {

// Ops that the user takes care of: passed through for the runtime to provide, or with a handler.
struct CustomOps {
  // From the items of --custom-ops ("Op" or "Op:domain") and --extra_opset ("domain:version").
  static CustomOps Parse(const std::vector<std::string>& ops,
                         const std::vector<std::string>& opsets);

  // Nothing unless the node's op is one of these.
  std::optional<Values> Lower(NodeContext& node) const;

  std::map<std::string, std::string> domain_by_op;
  // Has every domain of the ops.
  std::map<std::string, int> version_by_domain;
  std::map<std::string, Handler> handler_by_op;
};

}  // namespace tf2onnx
