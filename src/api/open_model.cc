#include "api/open_model.h"

#include "base/text.h"
#include "normalize/inline_calls.h"

namespace tf2onnx {

SourceModel OpenModel(const Source& source, const Log& log, const GraphObserver& observe) {
  if (source.path.empty() == source.graphdef.empty()) {
    FailUsage("name one model, either as a bare path or with --graphdef");
  }
  SourceModel model = LoadGraphDef(source.path + source.graphdef);
  log.Detail("read ", Counted(std::ssize(model.graph->nodes()), "node"), " from ", model.path);
  if (observe) observe(*model.graph);
  InlineCalls(*model.graph, *model.functions, observe);
  return model;
}

InterfaceRequest RequestOf(const Source& source) {
  InterfaceRequest request;
  request.inputs = source.inputs;
  request.outputs = source.outputs;
  request.batch = source.batch;
  return request;
}

void RequireOutputs(const SourceModel& model, const Interface& interface) {
  if (!interface.outputs.empty()) return;
  FailUsage("found no likely outputs in ", model.path,
            interface.inputs.empty() ? "" : " that depend on --inputs",
            "; name them with --outputs ('inspect --nodes \"*\"' lists the nodes)");
}

}  // namespace tf2onnx
