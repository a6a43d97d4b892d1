#include "pipeline/formats.h"

#include <algorithm>

#include "handlers/keras/dialect.h"
#include "handlers/onnx/dialect.h"
#include "handlers/tensorflow/dialect.h"
#include "handlers/tflite/dialect.h"
#include "ir/match.h"

namespace tf2onnx {

// Where no loader knows the file, the last one that could serve says what is wrong with it.
const InputFormat& FormatOf(const Source& source, const Emitter* emitter) {
  std::vector formats = {&kOnnxInput,   &kTfjsLayersInput, &kKerasInput,
                         &kTfliteInput, &kTfjsInput,       &kTensorFlowInput};
  std::erase_if(formats, [&](const InputFormat* format) {
    return emitter != nullptr && std::ranges::count(format->emitters, emitter) == 0;
  });
  // Either flag may name such a model.
  if (std::ranges::count(formats, &kTfjsLayersInput) > 0 &&
      std::ranges::any_of(std::array{source.tfjs, source.keras},
                          kTfjsLayersInput.loader->recognizes))
    return kTfjsLayersInput;
  for (const InputFormat* format : formats) {
    if (format->named_by != nullptr && !(source.*format->named_by).empty()) return *format;
  }
  for (const InputFormat* format : formats) {
    if (format->loader->recognizes(source.path)) return *format;
  }
  return *formats.back();
}

std::vector<std::string> ModelPathsOf(const Source& source) {
  std::vector<std::string> paths = {source.path,   source.graphdef, source.saved_model,
                                    source.tflite, source.tfjs,     source.keras};
  std::erase(paths, "");
  return paths;
}

std::string ModelPathOf(const Source& source) {
  const std::vector<std::string> paths = ModelPathsOf(source);
  if (paths.size() != 1)
    FailUsage(
        "name one model: a bare path, or --graphdef, --checkpoint, --saved-model, --keras, "
        "--tflite or --tfjs");
  return paths[0];
}

void RequireOnlyFlags(const Source& source, std::string_view kind,
                      std::initializer_list<std::string_view> allowed) {
  for (const auto& [flag, is_set] : {std::pair("--checkpoint", !source.checkpoint.empty()),
                                     {"--tag", source.tag.has_value()},
                                     {"--signature_def", source.signature_def.has_value()},
                                     {"--concrete_function", source.concrete_function.has_value()},
                                     {"--use-graph-names", source.use_graph_names},
                                     {"--constant", !source.constants.empty()},
                                     {"--use_default", !source.use_default.empty()},
                                     {"--ignore_default", !source.ignore_default.empty()},
                                     {"--inference-mode", source.inference_mode},
                                     {"--features-as-inputs", source.features_as_inputs},
                                     {"--expose-state", source.expose_state},
                                     {"--reset-state", source.reset_state},
                                     {"--bundle-model", !source.bundle_model.empty()},
                                     {"--dequantize", source.dequantize},
                                     {"--weights", !source.weights.empty()},
                                     {"--run-keras-code", source.run_keras_code}}) {
    if (is_set && !IsOneOf(flag, allowed))
      FailUsage(flag, " does not apply where the source is ", kind, "; leave it out");
  }
}

void RequireFreezable(const InputFormat& format) {
  if (format.freeze == nullptr)
    FailUsage(
        "only a model of TensorFlow's ops has a frozen graph; 'convert' makes ONNX of this one");
}

const Registry& BuiltInHandlers() {
  static const Registry built_in = [] {
    Registry registry;
    RegisterOnnx(registry);
    RegisterTensorFlow(registry);
    RegisterTflite(registry);
    RegisterKeras(registry);
    return registry;
  }();
  return built_in;
}

}  // namespace tf2onnx
