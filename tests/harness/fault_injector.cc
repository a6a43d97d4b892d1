// Preloaded into the command, it lets something happen at an exact moment. Before the call number
// $FAULT_AT of those below, it sends $FAULT_SIGNAL, or else fails that call as a full disk would.
#include <dlfcn.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>

// Declared here, as the system's headers would also declare the functions that we replace.
extern "C" int kill(int process, int signal);
extern "C" int getpid();

namespace {

int64_t call_count = 0;

int64_t Setting(const char* name) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::strtol(text, nullptr, 10) : 0;
}

template <typename Result, typename... Arguments>
Result CallReal(const char* name, Arguments... arguments) {
  return reinterpret_cast<Result (*)(Arguments...)>(dlsym(RTLD_NEXT, name))(arguments...);
}

template <typename Result, typename... Arguments>
Result Call(const char* name, bool needs_space, Arguments... arguments) {
  if (++call_count == Setting("FAULT_AT")) {
    CallReal<int64_t>("write", 1, "fault", std::strlen("fault"));
    if (Setting("FAULT_SIGNAL") != 0) {
      kill(getpid(), static_cast<int>(Setting("FAULT_SIGNAL")));
    } else if (needs_space) {
      errno = ENOSPC;
      return -1;
    }
  }
  return CallReal<Result>(name, arguments...);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the C library's names.
extern "C" {

int64_t write(int file, const void* bytes, size_t size) {
  return Call<int64_t>("write", true, file, bytes, size);
}
int linkat(int from_folder, const char* from, int to_folder, const char* to, int flags) {
  return Call<int>("linkat", true, from_folder, from, to_folder, to, flags);
}
int rename(const char* from, const char* to) { return Call<int>("rename", true, from, to); }
int remove(const char* path) { return Call<int>("remove", false, path); }
int close(int file) { return Call<int>("close", false, file); }

// Without /proc, every temporary file has a name, as it has on NFS or FAT.
int access(const char* path, int mode) {
  const bool hidden = Setting("FAULT_NO_PROC") != 0 && std::strstr(path, "/proc/") == path;
  return hidden ? -1 : CallReal<int>("access", path, mode);
}
}
// NOLINTEND(readability-identifier-naming)
