// TFLite files and bundles as a row of the table of formats.

#include <set>

#include "absl/strings/str_join.h"
#include "emitter/onnx/writer.h"
#include "ir/regions.h"
#include "normalize/tflite/prepare.h"
#include "pipeline/advice.h"
#include "pipeline/convert_command.h"
#include "pipeline/open_model.h"
#include "pipeline/report.h"
#include "pipeline/tensorflow_input.h"
#include "tflite_ops/source_ops.h"

namespace tf2onnx {
namespace {

LoadRequest TfliteRequestOf(const Source& source) {
  RequireOnlyFlags(source, "a TFLite model",
                   {"--signature_def", "--use-graph-names", "--constant", "--inference-mode",
                    "--expose-state", "--reset-state", "--bundle-model", "--dequantize"});
  return {.path = ModelPathOf(source),
          .signature = source.signature_def,
          .bundle_model = source.bundle_model,
          .dequantize = source.dequantize};
}

Interface ChooseTflitePart(SourceModel& source_model, const Source& source,
                           const InterfaceRequest& ports, const Log& log) {
  auto& model = dynamic_cast<TfliteModel&>(source_model);
  const Signature& signature =
      ChosenSignature(model, source.signature_def, !source.bundle_model.empty());
  return PrepareTflite(model, signature, NormalizeRequestOf(source, ports), log);
}

void CountOperators(const Graph& graph, Inspection& inspection) {
  CountNodesExcept({kTfliteState}, graph, inspection);
}

// Such as "int8 data, int8 weights per channel". Biases are left out.
std::string DescribeQuantization(const Graph& graph) {
  std::set<std::string> kinds;
  HasNode(graph, [&](const Node& node) {
    for (const Value* value : node.outputs()) {
      const Quantization* quantization = value->quantization.get();
      if (value->constant() != nullptr && value->dtype() == DType::kFloat16)
        kinds.insert("float16 weights");
      if (quantization == nullptr || quantization->is_for_sums()) continue;
      const char* grouping = quantization->block_size > 0          ? " in blocks"
                             : quantization->is_for_whole_tensor() ? ""
                                                                   : " per channel";
      const std::string type =
          node.attributes.GetOr(kStoredType, std::string(NameOf(quantization->zero.dtype())));
      kinds.insert(absl::StrCat(type, node.op == "Const" ? " weights" : " data", grouping));
    }
    return false;
  });
  return absl::StrJoin(kinds, ", ");
}

void DescribeTfliteModel(SourceModel& source_model, const Source& source, Inspection& inspection) {
  const auto& model = dynamic_cast<const TfliteModel&>(source_model);
  inspection.bundled_models = model.bundled_models;
  inspection.bundle_model = model.member;
  inspection.signatures = DescribeSignatures(model);
  inspection.quantization = DescribeQuantization(*model.graph);
  inspection.appended_files = model.appended_files;
  for (const TfliteVariable& variable : model.variables) {
    inspection.variables.push_back({ToTensorInfo(Declare(variable.name, variable.first->type)),
                                    variable.has_first_value() ? variable.name : ""});
    ++inspection.variable_count;
    AddElements(variable.first->type.shape, inspection.variable_parameter_count);
  }
  inspection.signature =
      ChosenSignature(model, source.signature_def, !source.bundle_model.empty()).name;
}

std::string TfliteCommandFor(const Source& source, const SourceModel& /*model*/,
                             const Inspection& inspection, const Refusal& refusal) {
  return ConvertCommand(source, "--tflite", {"--signature_def", inspection.signature}, refusal);
}

constexpr std::array kEmittersFromTflite = {&kOnnxEmitter};

}  // namespace

constexpr InputFormat kTfliteInput = {.loader = &kTfliteLoader,
                                      .named_by = &Source::tflite,
                                      .request_for = TfliteRequestOf,
                                      .expand = ObserveRegions,
                                      .prepare = ChooseTflitePart,
                                      .emitters = kEmittersFromTflite,
                                      .verb = "converted",
                                      .advise = AdviceOnUnsupported,
                                      .count = CountOperators,
                                      .describe = DescribeTfliteModel,
                                      .command_for = TfliteCommandFor};

}  // namespace tf2onnx
