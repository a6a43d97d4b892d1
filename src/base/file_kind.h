#pragma once

#include <optional>
#include <string>

namespace tf2onnx {

// What a path leads to, with symbolic links followed.
enum class FileKind {
  kAbsent,
  kBrokenLink,
  // It can't be examined, as when it lies in a folder that we may not enter.
  kUnknown,
  kFile,
  kFolder,
  kPipeOrDevice,
};

FileKind KindOfFile(const std::string& path);

// Resolves all symbolic links. Returns the path unchanged if that fails.
std::string RealPath(const std::string& path);

// Follows the last part of the path while it is a symbolic link, also to a file that is not there
// yet. It stops at the name of an open file.
std::string FollowLinks(const std::string& path);

// Whether the path stands for a file that a process has open, as /dev/stdout and /dev/fd/3 do.
bool NamesOpenFile(const std::string& path);
// Returns the descriptor of such a file, if this process has it open.
std::optional<int> OwnDescriptorAt(const std::string& path);

}  // namespace tf2onnx
