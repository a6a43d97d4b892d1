#pragma once

#include <map>
#include <string>
#include <vector>

#include "handlers/node_context.h"

namespace tf2onnx {

// Ops that are passed through for the user's runtime to provide.
struct CustomOps {
  // From the items of --custom-ops ("Op" or "Op:domain") and --extra_opset ("domain:version").
  static CustomOps Parse(const std::vector<std::string>& ops,
                         const std::vector<std::string>& opsets);

  std::map<std::string, std::string> domain_by_op;
  // Has every domain of the ops.
  std::map<std::string, int> version_by_domain;
};

// The same op on the same inputs, with its attributes.
Values AsCustomOp(NodeContext& node, const std::string& domain);

}  // namespace tf2onnx
