#pragma once

#include <string>
#include <vector>

#include "pipeline/advice.h"
#include "pipeline/translation.h"
#include "tf2onnx/inspect.h"

// Turns all that went wrong in a translation into one message with a way out.
namespace tf2onnx {

// Grouped by op and reason, in the order of the graph.
std::vector<UnsupportedOp> UnsupportedOps(const std::vector<Problem>& problems);
// Those that this opset can't express.
std::vector<UnsupportedOp> UnsupportedOps(const std::vector<Obstacle>& obstacles,
                                          const Interface& interface);

// The nodes to cut off: those that are unsupported, or that the opset can't express.
NodeSet NodesInTheWay(const Interface& interface, const std::vector<Problem>& problems,
                      const std::vector<Obstacle>& obstacles);

Error DiagnoseProblems(const std::string& heading, const Interface& interface,
                       const std::vector<Problem>& problems, const FixedFlags& flags = {});
// `working_opset` is the lowest one that has no obstacles, if there is one.
Error DiagnoseObstacles(const std::string& path, const Interface& interface,
                        const Translation& translation, std::optional<int> working_opset,
                        const FixedFlags& flags);

}  // namespace tf2onnx
