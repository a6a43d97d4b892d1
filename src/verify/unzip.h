#pragma once

#include <string>

namespace tf2onnx {

// Writes the files of a zip archive into `folder`. Refuses a file whose name leads out of it.
void Unzip(const std::string& archive, const std::string& folder);

}  // namespace tf2onnx
