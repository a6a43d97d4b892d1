#include "tf2onnx/inspect.h"

#include "api/boundary.h"
#include "pipeline/inspection.h"

namespace tf2onnx {

absl::StatusOr<Inspection> Inspect(const InspectOptions& options) {
  return Guarded([&] { return InspectModel(options); });
}

}  // namespace tf2onnx
