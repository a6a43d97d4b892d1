#pragma once

#include <string>
#include <vector>

namespace tf2onnx {

// A temporary folder that only this user can enter. It goes, with its content, when this does.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  std::string PathOf(const std::string& name) const;

 private:
  std::string path_;
};

struct ProcessResult {
  bool started = false;
  // Empty if it exited with 0.
  std::string problem;
};

// Runs a program, found on the PATH, to its end. All that it prints goes to the file `log`. A
// signal that asks us to stop is passed on, and obeyed once the scratch folders are removed.
ProcessResult RunProcess(const std::vector<std::string>& arguments, const std::string& log);

// Empty where it is not set.
std::string EnvironmentVariable(const char* name);

}  // namespace tf2onnx
