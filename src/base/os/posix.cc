#include <fcntl.h>
#include <fnmatch.h>
#include <poll.h>
#include <spawn.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <thread>
#include <utility>

#include "base/os/os.h"
#include "base/os/own_program.h"

namespace tf2onnx::os {
namespace {

namespace fs = std::filesystem;

FileStatus FromStat(const struct stat& status) {
  fs::file_type type = fs::file_type::unknown;
  if (S_ISREG(status.st_mode)) type = fs::file_type::regular;
  if (S_ISDIR(status.st_mode)) type = fs::file_type::directory;
  if (S_ISFIFO(status.st_mode)) type = fs::file_type::fifo;
  // Unsigned, so that a date in the far future wraps around.
  const uint64_t modified =
      static_cast<uint64_t>(status.st_mtim.tv_sec) * 1'000'000'000 + status.st_mtim.tv_nsec;
  return {.type = type,
          .permissions = static_cast<fs::perms>(status.st_mode) & fs::perms::all,
          .device = status.st_dev,
          .inode = status.st_ino,
          .size = status.st_size,
          .modified_nanoseconds = static_cast<int64_t>(modified)};
}

// An entry in the list of mappings that OnBusError reads. A signal handler can't take a lock, so
// entries are reused and never freed.
struct Mapping {
  Mapping* next = nullptr;
  std::atomic<const char*> begin = nullptr;
  std::atomic<size_t> size = 0;  // 0 while the entry is free.
  std::atomic<std::atomic<bool>*> faulted = nullptr;
};

std::atomic<Mapping*> first_mapping = nullptr;
std::mutex mappings_mutex;
struct sigaction earlier_bus_action;
size_t page_size = 0;

void OnBusError(int signal, siginfo_t* info, void* /*context*/) {
  for (const Mapping* entry = first_mapping; entry != nullptr; entry = entry->next) {
    const size_t size = entry->size;
    const char* begin = entry->begin;
    const size_t offset =
        reinterpret_cast<uintptr_t>(info->si_addr) - reinterpret_cast<uintptr_t>(begin);
    if (offset >= size) continue;
    *entry->faulted = true;
    const size_t page = offset / page_size * page_size;
    if (mmap(const_cast<char*>(begin) + page, size - page, PROT_READ,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED) {
      return;
    }
  }
  // The fault is not in one of our files, so the earlier handler gets it.
  sigaction(signal, &earlier_bus_action, nullptr);
  kill(getpid(), signal);
}

void InstallBusErrorHandler() {
  page_size = sysconf(_SC_PAGESIZE);
  struct sigaction action{};
  action.sa_sigaction = OnBusError;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGBUS, &action, &earlier_bus_action);
}

std::atomic<int> waiting_signal = 0;

void NoteSignal(int signal) { waiting_signal = signal; }

void ReplaceStopHandlers(void (*from)(int), void (*to)(int)) {
  for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM}) {
    struct sigaction action{};
    if (sigaction(signal, nullptr, &action) != 0 || action.sa_handler != from) continue;
    action.sa_handler = to;
    action.sa_flags = SA_RESTART;
    sigaction(signal, &action, nullptr);
  }
}

}  // namespace

const char* const kNullDevice = "/dev/null";
const char* const kDefaultTemporaryFolder = "/tmp";

int Open(const std::string& path, Access access) {
  constexpr mode_t kNewFileMode = 0666;
  const auto with = [&](int flags) { return open(path.c_str(), flags | O_CLOEXEC, kNewFileMode); };
  switch (access) {
    case Access::kRead:
      return with(O_RDONLY | O_NONBLOCK);
    case Access::kWrite:
      return with(O_WRONLY);
    case Access::kAppend:
      return with(O_WRONLY | O_APPEND);
    case Access::kCreate:
      return with(O_WRONLY | O_CREAT | O_EXCL);
    case Access::kCreateUnnamed:  // GiveName needs /proc.
      return ::access("/proc/self/fd", X_OK) == 0 ? with(O_WRONLY | O_TMPFILE) : -1;
    case Access::kFolder:
      return with(O_RDONLY | O_DIRECTORY);
  }
  return -1;
}

int Duplicate(int file) { return fcntl(file, F_DUPFD_CLOEXEC, 0); }

bool Close(int file) { return close(file) == 0; }

std::optional<FileStatus> StatusOf(int file) {
  struct stat status{};
  return fstat(file, &status) == 0 ? std::optional(FromStat(status)) : std::nullopt;
}

std::optional<FileStatus> StatusOf(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 ? std::optional(FromStat(status)) : std::nullopt;
}

int64_t Read(int file, std::span<char> buffer) { return read(file, buffer.data(), buffer.size()); }

int64_t Write(int file, std::string_view bytes) { return write(file, bytes.data(), bytes.size()); }

void Reserve([[maybe_unused]] int file, [[maybe_unused]] int64_t size) {
#ifdef __linux__
  fallocate(file, FALLOC_FL_KEEP_SIZE, 0, size);
#endif
}

bool WaitToRead(int file, int milliseconds) {
  pollfd readable{file, POLLIN, 0};
  return poll(&readable, 1, milliseconds) != 0;
}

void SetPermissions(int file, fs::perms permissions) {
  fchmod(file, static_cast<mode_t>(permissions));
}

bool GiveName(int file, const std::string& path) {
  const std::string source = "/proc/self/fd/" + std::to_string(file);
  return linkat(AT_FDCWD, source.c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) == 0;
}

bool TryLock(int file) { return flock(file, LOCK_EX | LOCK_NB) == 0; }

bool MakePrivateFolder(std::string& path) { return mkdtemp(path.data()) != nullptr; }

bool ExceedsFileSizeLimit(int64_t size) {
  rlimit limit{};
  return getrlimit(RLIMIT_FSIZE, &limit) == 0 && std::cmp_greater(size, limit.rlim_cur);
}

bool IsOutOfSpace(int error_number) { return error_number == ENOSPC || error_number == EDQUOT; }

bool ListsOpenFiles(const fs::path& folder) {
  return folder.filename() == "fd" && folder.string().starts_with("/proc/");
}

bool ListsOwnOpenFiles(const fs::path& folder) {
  std::error_code ignored;
  return ListsOpenFiles(folder) && (folder == fs::canonical("/proc/self/fd", ignored) ||
                                    folder == fs::canonical("/proc/thread-self/fd", ignored));
}

std::optional<std::string_view> Map(int file, size_t size, std::atomic<bool>& faulted) {
  const void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file, 0);
  if (start == MAP_FAILED) return std::nullopt;
  const std::scoped_lock lock(mappings_mutex);
  Mapping* entry = first_mapping;
  if (entry == nullptr) InstallBusErrorHandler();
  while (entry != nullptr && entry->size != 0) entry = entry->next;
  if (entry == nullptr) first_mapping = entry = new Mapping{first_mapping};
  entry->faulted = &faulted;
  entry->begin = static_cast<const char*>(start);
  entry->size = size;
  return std::string_view(static_cast<const char*>(start), size);
}

void Unmap(std::string_view mapping) {
  const std::scoped_lock lock(mappings_mutex);
  for (Mapping* entry = first_mapping; entry != nullptr; entry = entry->next) {
    if (entry->begin == mapping.data()) entry->size = 0;
  }
  munmap(const_cast<char*>(mapping.data()), mapping.size());
}

void DropPages(std::string_view pages) {
  madvise(const_cast<char*>(pages.data()), pages.size(), MADV_DONTNEED);
}

void HoldStopSignals() { ReplaceStopHandlers(SIG_DFL, NoteSignal); }

bool IsStopSignalWaiting() { return waiting_signal != 0; }

void ReleaseStopSignals(void (*clean_up)()) {
  ReplaceStopHandlers(NoteSignal, SIG_DFL);
  if (const int signal = waiting_signal.exchange(0)) {
    clean_up();
    kill(getpid(), signal);
  }
}

std::optional<std::string> Run(std::vector<std::string> arguments, const std::string& log) {
  std::vector<char*> pointers;
  pointers.reserve(arguments.size() + 1);
  for (std::string& argument : arguments) pointers.push_back(argument.data());
  pointers.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log.c_str(),
                                   O_WRONLY | O_CREAT | O_TRUNC, S_IRUSR | S_IWUSR);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  pid_t child = 0;
  const int error = posix_spawnp(&child, pointers[0], &actions, nullptr, pointers.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    errno = error;
    return std::nullopt;
  }
  // Polling lets each thread stop its own child, whichever thread got the signal.
  int status = 0;
  for (bool was_stopped = false; waitpid(child, &status, WNOHANG) == 0;) {
    if (IsStopSignalWaiting() && !std::exchange(was_stopped, true)) kill(child, SIGTERM);
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  if (WIFSIGNALED(status)) return std::string("signal: ") + strsignal(WTERMSIG(status));
  return status == 0 ? "" : "exit code " + std::to_string(WEXITSTATUS(status));
}

std::string OwnProgramPath() {
  std::error_code ignored;
  return std::filesystem::read_symlink("/proc/self/exe", ignored);
}

bool MatchesWildcards(const std::string& pattern, const std::string& text) {
  return fnmatch(pattern.c_str(), text.c_str(), FNM_CASEFOLD) == 0;
}

}  // namespace tf2onnx::os
