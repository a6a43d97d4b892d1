#pragma once

#include <optional>

#include "base/json.h"
#include "loader/keras/files/keras_files.h"
#include "pipeline/formats.h"
#include "verify/python_side.h"

namespace tf2onnx {

// How a command reads its source. That is the format's own way, except for a Keras model that holds
// Python code, if the user allows running it: Python then traces it once, to a temporary
// SavedModel.
class SourceReader {
 public:
  // The arguments are as for FormatOf() and PythonSide.
  SourceReader(const Source& source, const Emitter* emitter, const std::string& python, Log log);
  SourceReader(const SourceReader&) = delete;
  SourceReader& operator=(const SourceReader&) = delete;

  // The models that it gives must not outlive this object.
  const InputFormat& format() const { return format_; }

 private:
  void Trace(const KerasFiles& files, const Source& source, const std::string& python);
  std::unique_ptr<SourceModel> LoadTrace(const KerasFiles& files, const Json& ports) const;

  Log log_;
  InputFormat format_;
  std::optional<PythonSide> python_;
  std::function<std::unique_ptr<SourceModel>()> load_trace_;
};

}  // namespace tf2onnx
