#include "emitter/tflite/emitter.h"

#include "base/file_system.h"
#include "emitter/tflite/tflite_writer.h"
#include "legalize/tflite/legalize.h"

namespace tf2onnx {
namespace {

Written WriteAsTflite(Graph& graph, const Interface& interface, const WriteRequest& request,
                      const Log& log) {
  log.Progress("writing");
  AtomicFile file(request.path.empty() ? kNullDevice : request.path);
  const ExportedModel exported = WriteTfliteModel(graph, request.external_data, file, log);
  file.Commit();
  return exported.Describe(graph, interface);
}

}  // namespace

constexpr Emitter kTfliteEmitter = {.name = "TFLite",
                                    .ending = ".tflite",
                                    .content = Content::kTflite,
                                    .runtime = Runtime::kLiteRt,
                                    .passes = PassesForTflite,
                                    .legalize = LegalizeForTflite,
                                    .write = WriteAsTflite};

}  // namespace tf2onnx
