#pragma once

#include <string>
#include <vector>

#include "base/log.h"
#include "base/process.h"

namespace tf2onnx {

// The user's Python, with the sources under python/ that this library carries.
class PythonSide {
 public:
  // Empty: $TF2ONNX_CPP_PYTHON, or else python3.
  PythonSide(std::string python, const Log& log);

  // A file in a folder that goes when this does.
  std::string PathOf(const std::string& name) const { return scratch_.PathOf(name); }
  void Write(const std::string& name, std::string_view content) const;

  // Returns the model in a zip archive, unpacked.
  std::string Unpack(const std::string& archive) const;
  // Returns the text of the findings.
  std::string Verify(std::vector<std::string> arguments) const;

 private:
  // Returns what went wrong, with the last lines that were printed; empty if nothing did.
  std::string Run(std::vector<std::string> arguments) const;

  ScratchFolder scratch_;
  std::string python_;
  const Log& log_;
};

}  // namespace tf2onnx
