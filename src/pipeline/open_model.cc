#include "pipeline/open_model.h"

#include "base/text.h"
#include "interface/patch.h"
#include "ir/regions.h"

namespace tf2onnx {

std::unique_ptr<SourceModel> OpenModel(const InputFormat& format, const Source& source,
                                       const Log& log, const GraphObserver& observe,
                                       std::optional<std::string_view> bytes) {
  std::unique_ptr<SourceModel> model;
  if (format.load_instead != nullptr) {
    model = (*format.load_instead)();
  } else {
    model = format.loader->load(
        bytes ? LoadRequest{"", source.checkpoint, source.tag, source.concrete_function, bytes}
              : format.request_for(source));
  }
  log.Detail("read ", Counted(std::ssize(model->graph->nodes()), "node"), " from ", model->path);
  if (observe) observe(*model->graph);
  format.expand(*model, source, log, observe);
  return model;
}

void ObserveRegions(SourceModel& model, const Source& /*source*/, const Log& /*log*/,
                    const GraphObserver& observe) {
  if (!observe) return;
  HasNode(*model.graph, [&](const Node& node) {
    for (const Graph* region : RegionsOf(node)) observe(*region);
    return false;
  });
}

InterfaceRequest InterfaceRequestOf(const Source& source) {
  return {.inputs = source.inputs,
          .outputs = source.outputs,
          .batch = source.batch,
          .use_graph_names = source.use_graph_names};
}

Interface PatchAndPrepare(const InputFormat& format, SourceModel& model, const Source& source,
                          const InterfaceRequest& request, const Log& log) {
  const std::vector<std::string> patched = ApplyPatch(source.patch, *model.graph, log);
  Interface interface = format.prepare(model, source, request, log);
  RequireOutputs(model, interface);
  if (!patched.empty()) WarnAboutIdlePatches(patched, interface.NeededNodes(), log);
  return interface;
}

void RequireOutputs(const SourceModel& model, const Interface& interface) {
  if (!interface.outputs.empty()) return;
  if (!model.advice_without_signature.empty())
    FailUsage(model.path, " has no signature; ", model.advice_without_signature.c_str());
  FailUsage("found no likely outputs in ", model.path,
            interface.inputs.empty() ? "" : " that depend on --inputs",
            "; name them with --outputs ('inspect --nodes \"*\"' lists the nodes)");
}

}  // namespace tf2onnx
