#include "handlers/keras/dialect.h"

#include "handlers/keras/families.h"
#include "handlers/lowering.h"
#include "keras_ops/built_ins.h"
#include "keras_ops/python_json.h"

namespace tf2onnx {
namespace {

Values DispatchKeras(NodeContext& node) {
  const Handler* handler = node.registry().Find(Dialect::kKeras, node.op());
  if (handler == nullptr) {
    if (node.op() == "Placeholder") FailUnsupported(kNoHandler);
    // With another reason than that, no message advises --custom-ops: no runtime has Keras's
    // layers.
    const auto refused = RefusedKerasOps().find(node.op());
    FailUnsupported(refused != RefusedKerasOps().end()
                        ? refused->second
                        : "it is not converted; a SavedModel from model.export(FOLDER) may be");
  }
  for (int64_t i = 0; i < node.input_count(); ++i) {
    if (!ExistsInOnnx(node.input(i)->dtype()))
      Fail(ErrorKind::kNotStatic, "it reads ", node.source().input(i)->name);
  }
  try {
    return (*handler)(node);
  } catch (const KerasJson::exception& error) {
    FailInvalid("its config is damaged: ", ReasonOf(error));
  }
}

}  // namespace

const std::map<std::string, std::string>& RefusedKerasOps() {
  static const Refusals kRefused = [] {
    Refusals refusals = {{"DenseFeatures", kFeatureColumnsAreUnread},
                         {"FlaxLayer", "it holds Python code"},
                         {"JaxLayer", "it holds Python code"},
                         {"Lambda", "it holds Python code"},
                         {"TFSMLayer", "it only names a SavedModel; convert that folder"},
                         {"TorchModuleWrapper", "it holds a PyTorch module"}};
    ListRefusedFunctions(refusals);
    ListRefusedTensorFlowCalls(refusals);
    return refusals;
  }();
  return kRefused;
}

void RegisterKeras(Registry& registry) {
  const DialectRules rules = {
      .dispatch = DispatchKeras,
      .add_defaults = [](Node& /*node*/) {},
      .name_for = [](const Value& source, const Value& /*lowered*/) { return source.name; },
      .walk = WalkInOrder};
  // clang-format off
  registry.AddDialect(Dialect::kKeras, rules, {
      RegisterKerasActivations, RegisterKerasApplications, RegisterKerasAttention,
      RegisterKerasConvolutions, RegisterKerasDense,
      RegisterKerasFunctions, RegisterKerasMerges, RegisterKerasNormalizations,
      RegisterKerasPools, RegisterKerasPreprocessing, RegisterKerasRecurrent,
      RegisterKerasRecurrentWrappers, RegisterKerasReshaping, RegisterKerasSources,
      RegisterKerasTensorFlowCalls});
  // clang-format on
}

}  // namespace tf2onnx
