#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// What we need from the operating system beyond standard C++. Each system has one source file that
// defines all of it. A function that fails returns false, -1 or no value, and sets errno.
namespace tf2onnx::os {

extern const char* const kNullDevice;
extern const char* const kDefaultTemporaryFolder;

// Files. An open file is an int.

enum class Access {
  kRead,  // Never waits, not even for the writer of a pipe.
  kWrite,
  kAppend,
  kCreate,         // Fails if the file exists.
  kCreateUnnamed,  // In the given folder. The file vanishes when closed, unless it got a name.
  kFolder,
};

struct FileStatus {
  std::filesystem::file_type type{};
  std::filesystem::perms permissions{};
  // These two identify the file.
  uint64_t device = 0;
  uint64_t inode = 0;
  int64_t size = 0;
  int64_t modified_nanoseconds = 0;
};

int Open(const std::string& path, Access access);
int Duplicate(int file);
bool Close(int file);
std::optional<FileStatus> StatusOf(int file);
std::optional<FileStatus> StatusOf(const std::string& path);
// These return the number of bytes, which may be fewer than asked.
int64_t Read(int file, std::span<char> buffer);
int64_t Write(int file, std::string_view bytes);
// A hint that this many bytes will be written. It does not change the file's size.
void Reserve(int file, int64_t size);
// Returns false if the time ran out.
bool WaitToRead(int file, int milliseconds);
void SetPermissions(int file, std::filesystem::perms permissions);
// For a file from kCreateUnnamed. Fails if the name is taken.
bool GiveName(int file, const std::string& path);
// Takes an exclusive lock, which lasts until the file is closed. It does not wait.
bool TryLock(int file);
// Replaces the "XXXXXX" that ends `path`, and makes a folder that only this user can enter.
bool MakePrivateFolder(std::string& path);

bool ExceedsFileSizeLimit(int64_t size);
bool IsOutOfSpace(int error_number);
// Whether the folder's entries stand for the open files of a process, or of this process. Its path
// must have no symbolic links.
bool ListsOpenFiles(const std::filesystem::path& folder);
bool ListsOwnOpenFiles(const std::filesystem::path& folder);

// Memory.

// Maps a file for reading. If the file then shrinks, the lost pages read as zeros and `faulted` is
// set, where the process would otherwise crash.
std::optional<std::string_view> Map(int file, size_t size, std::atomic<bool>& faulted);
void Unmap(std::string_view mapping);
// Takes mapped pages out of resident memory. They stay readable.
void DropPages(std::string_view pages);

// Signals that ask the process to stop, such as Ctrl-C.

// From now on such a signal is only noted. Those that the program handles or ignores are left
// alone.
void HoldStopSignals();
bool IsStopSignalWaiting();
// Ends the holding. If a signal was noted, this calls `clean_up` and then obeys the signal.
void ReleaseStopSignals(void (*clean_up)());

// Processes.

// Runs a program from the PATH to its end, with its output in the file `log`. A held stop signal
// ends the program. Returns how it failed, such as "exit code 1", or "" if it succeeded.
std::optional<std::string> Run(std::vector<std::string> arguments, const std::string& log);

// Matches a shell pattern, ignoring case.
bool MatchesWildcards(const std::string& pattern, const std::string& text);

}  // namespace tf2onnx::os
