#pragma once

#include <string>
#include <vector>

#include "api/translation.h"
#include "normalize/suggest_cuts.h"
#include "tf2onnx/inspect.h"

// Turns all that went wrong in a translation into one message with a way out.
namespace tf2onnx {

// Grouped by op and reason, in the order of the graph.
std::vector<UnsupportedOp> UnsupportedOps(const std::vector<Problem>& problems);
// Those that this opset can't express.
std::vector<UnsupportedOp> UnsupportedOps(const std::vector<Obstacle>& obstacles,
                                          const Interface& interface);

// The cuts that leave the unsupported nodes out, the best first.
std::vector<Cut> CutsAround(const Interface& interface, const std::vector<Problem>& problems);
// "--inputs a:0 --outputs b:0", with the shapes that the user gave.
std::string FlagsFor(const Interface& interface);

Error DiagnoseProblems(const std::string& heading, const Interface& interface,
                       const std::vector<Problem>& problems);
// `working_opset` is the lowest one that has no obstacles, if there is one.
Error DiagnoseObstacles(const std::string& path, const Translation& translation,
                        std::optional<int> working_opset);

}  // namespace tf2onnx
