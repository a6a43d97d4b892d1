#pragma once

#include <string>
#include <vector>

namespace tf2onnx {

// A temporary folder that only this user can enter. The destructor removes it with its content.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  std::string PathOf(const std::string& name) const;
  // For a process that a signal is about to end, as no destructor will run.
  static void RemoveAll();

 private:
  std::string path_;
};

struct ProcessResult {
  bool started = false;
  // Empty if it exited with 0.
  std::string problem;
};

// Runs a program from the PATH to its end, with its output in the file `log`. A signal such as
// Ctrl-C ends the program first, and then us; see SignalShield.
ProcessResult RunProcess(const std::vector<std::string>& arguments, const std::string& log);

// Empty where it is not set.
std::string EnvironmentVariable(const char* name);

}  // namespace tf2onnx
