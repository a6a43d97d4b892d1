#pragma once

#include <string>
#include <vector>

#include "base/log.h"
#include "ir/interface.h"

// The file of --patch: see docs/patch.md.
namespace tf2onnx {

// Changes a graph whose calls are inlined, and returns the names of the changed nodes. An empty
// path changes nothing.
std::vector<std::string> ApplyPatch(const std::string& path, Graph& graph, const Log& log);

void WarnAboutIdlePatches(const std::vector<std::string>& patched, const std::vector<Node*>& needed,
                          const Log& log);

}  // namespace tf2onnx
