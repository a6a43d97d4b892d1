#include "base/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <filesystem>

#include "base/error.h"

namespace tf2onnx {
namespace {

namespace fs = std::filesystem;

thread_local std::vector<std::string> scratch_folders;
std::atomic<pid_t> running_child;
std::atomic<int> stop_signal;

void PassOn(int number) {
  stop_signal = number;
  if (const pid_t child = running_child; child > 0) kill(child, SIGTERM);
}

void RemoveFolder(const std::string& path) {
  std::error_code ignored;
  fs::remove_all(path, ignored);
}

// Only signals that would end us at once are held; the program's own handlers stay.
class StopSignals {
 public:
  StopSignals() {
    for (const int number : {SIGHUP, SIGINT, SIGTERM}) {
      struct sigaction current{};
      if (sigaction(number, nullptr, &current) != 0 || current.sa_handler != SIG_DFL) continue;
      if (std::signal(number, PassOn) != SIG_ERR) held_.push_back(number);
    }
  }
  StopSignals(const StopSignals&) = delete;
  StopSignals& operator=(const StopSignals&) = delete;

  ~StopSignals() {
    running_child = 0;
    for (const int number : held_) static_cast<void>(std::signal(number, SIG_DFL));
    if (stop_signal == 0) return;
    for (const std::string& folder : scratch_folders) RemoveFolder(folder);
    static_cast<void>(std::raise(stop_signal));
  }

 private:
  std::vector<int> held_;
};

int Spawn(std::vector<std::string> arguments, const std::string& log, pid_t& child) {
  std::vector<char*> pointers;
  pointers.reserve(arguments.size() + 1);
  for (std::string& argument : arguments) pointers.push_back(argument.data());
  pointers.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log.c_str(),
                                   O_WRONLY | O_CREAT | O_TRUNC, S_IRUSR | S_IWUSR);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  const int error = posix_spawnp(&child, pointers[0], &actions, nullptr, pointers.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

}  // namespace

ScratchFolder::ScratchFolder() {
  const std::string given = EnvironmentVariable("TMPDIR");
  std::error_code ignored;
  const fs::path parent = fs::absolute(given.empty() ? "/tmp" : given, ignored);
  path_ = parent / "tf2onnx-XXXXXX";
  if (mkdtemp(path_.data()) == nullptr) {
    Fail(ErrorKind::kCannotWrite, "can't make a temporary folder in ", parent.string(), ": ",
         std::strerror(errno), "; set TMPDIR to another place");
  }
  scratch_folders.push_back(path_);
}

ScratchFolder::~ScratchFolder() {
  RemoveFolder(path_);
  std::erase(scratch_folders, path_);
}

std::string ScratchFolder::PathOf(const std::string& name) const { return fs::path(path_) / name; }

ProcessResult RunProcess(const std::vector<std::string>& arguments, const std::string& log) {
  const StopSignals signals;
  pid_t child = 0;
  if (const int error = Spawn(arguments, log, child)) return {false, std::strerror(error)};
  running_child = child;
  if (stop_signal != 0) PassOn(stop_signal);
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  if (WIFSIGNALED(status)) return {true, absl::StrCat("signal: ", strsignal(WTERMSIG(status)))};
  return {true, status == 0 ? "" : absl::StrCat("exit code ", WEXITSTATUS(status))};
}

std::string EnvironmentVariable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace tf2onnx
