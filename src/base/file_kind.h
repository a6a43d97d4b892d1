#pragma once

#include <optional>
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

// Follows the last part of the path while it is a symbolic link, also to a file that is not there
// yet. It stops at the name of an open file.
std::string FollowLinks(const std::string& path);

// Whether the path stands for a file that a process has open, as /dev/stdout and /dev/fd/3 do.
bool NamesOpenFile(const std::string& path);
// The descriptor, if that process is this one.
std::optional<int> OwnDescriptorAt(const std::string& path);

}  // namespace tf2onnx
