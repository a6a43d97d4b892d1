#pragma once

#include <string>
#include <string_view>

#include "emitter/written_files.h"

// Which files an output may replace. An empty file, a pipe and a device always pass.
namespace tf2onnx {

// For a path that the user gave with `flag`: a file there must be of the same kind.
void RequireSameKind(const std::string& path, Content content, std::string_view flag);

// For a name that we chose: a file there must be one that we wrote. `flag` changes the name.
void RequireOurs(const std::string& path, Content content, std::string_view flag = "--output");

// One of these two, for the model that a command writes.
inline void RequireReplaceableOutput(const std::string& path, Content content,
                                     bool is_default_name) {
  is_default_name ? RequireOurs(path, content) : RequireSameKind(path, content, "--output");
}

void RemoveIfOurs(const std::string& path, Content content);

}  // namespace tf2onnx
