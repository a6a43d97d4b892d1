#pragma once

#include <string>

namespace tf2onnx {

// What a path leads to, with symbolic links followed.
enum class FileKind {
  kAbsent,
  kBrokenLink,
  // Behind a folder that may not be entered, for example.
  kUnknown,
  kFile,
  kFolder,
  kPipeOrDevice,
};

FileKind KindOfFile(const std::string& path);

// Without symbolic links; the path itself where it can't be followed.
std::string RealPath(const std::string& path);

}  // namespace tf2onnx
