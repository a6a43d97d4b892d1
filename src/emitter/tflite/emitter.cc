#include "emitter/tflite/emitter.h"

#include "base/file_system.h"
#include "emitter/tflite/tflite_writer.h"
#include "legalize/tflite/grids.h"
#include "legalize/tflite/legalize.h"

namespace tf2onnx {
namespace {

std::vector<QuantizedPort> QuantizedPortsOf(const Graph& graph) {
  std::vector<QuantizedPort> ports;
  const auto add = [&](const std::string& name, const Value* levels) {
    if (const std::optional<Grid> grid = GridOf(levels))
      ports.push_back({name, grid->scale, grid->zero + OffsetOf(levels->dtype())});
  };
  for (const Value* input : graph.inputs()) {
    for (const Use& use : input->uses()) {
      if (use.node->output_count() == 1) add(input->name, use.node->output());
    }
  }
  for (size_t i = 0; i < graph.outputs().size(); ++i)
    add(graph.output_names()[i], graph.outputs()[i]);
  return ports;
}

Written WriteAsTflite(Graph& graph, const Interface& interface, const WriteRequest& request,
                      const Log& log) {
  log.Progress("writing");
  AtomicFile file(request.path.empty() ? kNullDevice : request.path);
  const ExportedModel exported = WriteTfliteModel(graph, request.external_data, file, log);
  file.Commit();
  Written written = exported.Describe(graph, interface);
  written.quantized_ports = QuantizedPortsOf(graph);
  return written;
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
