#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// No question about a path throws: what can't be examined is not there.
namespace tf2onnx {

inline constexpr const char* kNullDevice = "/dev/null";

bool PathExists(const std::string& path);
bool IsFolder(const std::string& path);
bool IsPipeOrDevice(const std::string& path);
// Whether an output there is written as it comes: those, and a file that is open, as /dev/stdout.
bool IsStream(const std::string& path);
int64_t SizeOfFile(const std::string& path);
bool IsSameFile(const std::string& a, const std::string& b);
// With symbolic links and ".." followed.
bool IsInside(const std::string& folder, const std::string& path);

// With the folders above it. Fails where it can't be made.
void MakeFolder(const std::string& folder);
// These do nothing where they can't.
void RemoveFile(const std::string& path);
void RemoveEmptyFolder(const std::string& path);

// The names in a folder, sorted.
std::vector<std::string> ListFolder(const std::string& folder);

// "a/b/" gives "a", and "b" gives "".
std::string ParentPath(std::string_view path);
// "a/b/" gives "b"; for "." and "..", the name of the folder that they mean.
std::string BaseName(std::string_view path);
std::string JoinPath(std::string_view folder, std::string_view name);

// At most `count`; none of what is no readable file.
std::string FirstBytes(const std::string& path, size_t count);

}  // namespace tf2onnx
