#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/os/os.h"

// The queries never throw: a path that can't be examined counts as absent.
namespace tf2onnx {

using os::kNullDevice;

bool PathExists(const std::string& path);
bool IsFolder(const std::string& path);
bool IsPipeOrDevice(const std::string& path);
// Whether the path is a pipe, a device or an open file such as /dev/stdout, which can't be
// replaced.
bool IsStream(const std::string& path);
int64_t SizeOfFile(const std::string& path);
bool IsSameFile(const std::string& a, const std::string& b);
// Follows symbolic links and "..".
bool IsInside(const std::string& folder, const std::string& path);

// Also makes the folders above it. Fails if it can't.
void MakeFolder(const std::string& folder);
// These ignore failure.
void RemoveFile(const std::string& path);
void RemoveEmptyFolder(const std::string& path);

// The names in a folder, sorted.
std::vector<std::string> ListFolder(const std::string& folder);

// "a/b/" gives "a", and "b" gives "".
std::string ParentPath(std::string_view path);
// "a/b/" gives "b"; for "." and "..", the name of the folder that they mean.
std::string BaseName(std::string_view path);
// "a.b.c" gives "a.b".
std::string WithoutExtension(const std::string& name);
std::string JoinPath(std::string_view folder, std::string_view name);

// Returns at most `count` bytes, or "" if the path is not a readable file.
std::string FirstBytes(const std::string& path, size_t count);

}  // namespace tf2onnx
