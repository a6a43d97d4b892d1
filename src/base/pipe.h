#pragma once

#include <string>

namespace tf2onnx {

// Reads a pipe that was opened without blocking. Fails if nothing has opened it for writing after
// two seconds, or if it gives more than a protobuf file can hold. `path` is for errors.
std::string ReadPipe(int descriptor, const std::string& path);

}  // namespace tf2onnx
