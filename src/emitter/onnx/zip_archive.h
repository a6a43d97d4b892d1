#pragma once

#include "base/atomic_file.h"
#include "base/log.h"
#include "emitter/onnx/skeleton.h"

namespace tf2onnx {

// Python tf2onnx's form for large models: `__MODEL_PROTO.onnx`, and a member for each large weight.
void WriteZipArchive(Skeleton& skeleton, AtomicFile& file, const Log& log);

}  // namespace tf2onnx
