#pragma once

#include <string>
#include <vector>

#include "base/log.h"
#include "base/process.h"

namespace tf2onnx {

// Runs the sources under python/, which this library embeds, in the user's Python.
class PythonSide {
 public:
  // An empty `python` means $TF2ONNX_CPP_PYTHON, or else python3.
  PythonSide(std::string python, const Log& log);

  // A path in a scratch folder, which is removed with this object.
  std::string PathOf(const std::string& name) const { return scratch_.PathOf(name); }
  void Write(const std::string& name, std::string_view content) const;

  // Unpacks a zip archive into the scratch folder, and returns the path of the model in it.
  std::string Unpack(const std::string& archive) const;
  // Runs the comparison, and returns its findings as JSON.
  std::string Verify(std::vector<std::string> arguments) const;

 private:
  // Returns what went wrong, with the last lines that were printed; empty if nothing did.
  std::string Run(std::vector<std::string> arguments) const;

  ScratchFolder scratch_;
  std::string python_;
  const Log& log_;
};

}  // namespace tf2onnx
