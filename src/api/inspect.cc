#include "tf2onnx/inspect.h"

#include "api/boundary.h"
#include "pipeline/inspection.h"
#include "verify/keras_code.h"

namespace tf2onnx {

absl::StatusOr<Inspection> Inspect(const InspectOptions& options) {
  return Guarded([&] {
    std::vector<std::string> warnings;
    const auto note = [&](Severity severity, const std::string& text) {
      if (severity == Severity::kWarning) warnings.push_back(text);
    };
    const SourceReader reader(options.source, nullptr, "", ToLog(note));
    Inspection inspection = InspectModel(reader.format(), options);
    inspection.warnings.insert(inspection.warnings.begin(), warnings.begin(), warnings.end());
    return inspection;
  });
}

}  // namespace tf2onnx
