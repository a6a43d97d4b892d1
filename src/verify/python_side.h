#pragma once

#include <string>
#include <vector>

#include "base/log.h"
#include "base/process.h"

namespace tf2onnx {

// What Python is started for, in the words of the messages.
struct PythonTask {
  const char* verb;
  // For where there is no fitting Python, and for where it ends without an answer.
  const char* needs;
  const char* likely_cause;
};

inline constexpr PythonTask kVerifying = {
    "verify",
    "Verifying needs Python 3.9 or newer with 'pip install tensorflow onnxruntime'; name it with "
    "--python.",
    "A runtime may have run out of memory, or failed on inputs that were made up; --data gives "
    "real ones."};
inline constexpr PythonTask kTracing = {
    "trace the model",
    "--run-keras-code needs Python 3.9 or newer with 'pip install tensorflow'; name it in "
    "$TF2ONNX_CPP_PYTHON.",
    "TensorFlow may have run out of memory, or the model's code may have ended Python."};

// Runs the sources under python/, which this library embeds, in the user's Python.
class PythonSide {
 public:
  // An empty `python` means $TF2ONNX_CPP_PYTHON, or else the Python that installed the wheel, or
  // else python3.
  PythonSide(std::string python, const Log& log);

  // A path in a scratch folder, which is removed with this object.
  std::string PathOf(const std::string& name) const { return scratch_.PathOf(name); }
  void Write(const std::string& name, std::string_view content) const;

  // Unpacks a zip archive into the scratch folder, and returns the path of the model in it.
  std::string Unpack(const std::string& archive) const;
  // Runs main.py, and returns its answer as JSON.
  std::string Ask(std::vector<std::string> arguments, const PythonTask& task) const;

 private:
  std::string FreshPath(const std::string& stem) const;
  // Returns what went wrong, with the last lines that were printed; empty if nothing did.
  std::string Run(std::vector<std::string> arguments, const PythonTask& task) const;

  ScratchFolder scratch_;
  std::string python_;
  const Log& log_;
};

}  // namespace tf2onnx
