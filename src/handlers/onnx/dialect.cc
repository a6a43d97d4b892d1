#include "handlers/onnx/dialect.h"

#include <algorithm>

#include "absl/cleanup/cleanup.h"
#include "handlers/lowering.h"
#include "handlers/onnx/free_rank.h"
#include "handlers/onnx/quantization.h"
#include "handlers/onnx/sequence.h"
#include "loader/onnx/onnx_model.h"
#include "loader/onnx/onnx_schemas.h"

namespace tf2onnx {

// Each is defined in the file of its name. A new one goes here and in RegisterOnnx().
Family RegisterOnnxAttention, RegisterOnnxControlFlow, RegisterOnnxConvolutions,
    RegisterOnnxDefinitions, RegisterOnnxElementwise, RegisterOnnxIndexing,
    RegisterOnnxNormalizations, RegisterOnnxPools, RegisterOnnxProducts, RegisterOnnxQuantization,
    RegisterOnnxRecurrent, RegisterOnnxReductions, RegisterOnnxResizes, RegisterOnnxSelections,
    RegisterOnnxShapes, RegisterOnnxSlices, RegisterOnnxSources, RegisterOnnxLoop,
    RegisterOnnxSequenceOps;
Family RegisterOnnxBoxPools, RegisterOnnxGridSamples, RegisterOnnxPlacements,
    RegisterOnnxRandomDraws, RegisterOnnxSpectra, RegisterOnnxUnique;
// These are in the folder "fused".
Family RegisterOnnxBlockWeights, RegisterOnnxDecoderAttention, RegisterOnnxFusedLayers,
    RegisterOnnxFusedNorms, RegisterOnnxIntegerProducts, RegisterOnnxLinearOps,
    RegisterOnnxMaskedAttention;

namespace {

// Handlers rely on the counts and types that the op's schema demands.
void RequireSchema(const Node& node, const Values& inputs, Builder& b) {
  Attributes attributes;
  for (const auto& [name, value] : node.attributes) {
    if (std::holds_alternative<Region>(value)) return;
    if (!name.starts_with('_')) attributes.Set(name, value);
  }
  Node* draft = b.Raw(node.op, inputs, attributes, std::vector<Type>(node.output_count()));
  const absl::Cleanup erase = [&] { b.graph().Erase(draft); };
  const auto opset = static_cast<int>(node.attributes.Get<int64_t>(kSourceOpset));
  if (const auto violation = ViolationOfSchema(*draft, opset)) FailInvalid(*violation);
}

// A handler may give null, or nothing, for outputs that are not needed.
Values DispatchOnnx(NodeContext& given) {
  NodeContext context = given.With(InputsInBytes(given), given.builder());
  const Node& node = context.source();
  if (node.output_count() == 1 && node.output()->constant() != nullptr)
    return {context.builder().Constant(*node.output()->constant())};
  const Handler* handler = context.registry().Find(Dialect::kOnnx, node.op);
  if (handler == nullptr) FailUnsupported(kNoHandler);
  for (int64_t i = 0; i < context.input_count(); ++i) {
    const Value* input = context.optional_input(i);
    if (input != nullptr && input->dtype() == DType::kUnknown)
      Fail(ErrorKind::kNotStatic, "it reads ", node.input(i)->name);
  }
  if (!CheckContainers(context)) RequireSchema(node, context.inputs(), context.builder());
  Values results = std::ranges::any_of(context.inputs(), HasFreeRank)
                       ? LowerAtFreeRank(context, *handler)
                       : RunOnRealNumbers(context, *handler);
  results.resize(node.output_count());
  for (int64_t i = 0; i < node.output_count(); ++i) {
    if (!context.Needs(i)) {
      results[i] = nullptr;
    } else if (results[i] == nullptr) {
      FailInvalid("it has too many outputs");
    }
  }
  return results;
}

// A value that stands for the file's "v" is called "v:0"; see source_names.h.
std::string NameFor(const Value& source, const Value& lowered) {
  const bool is_computed = source.producer()->op != "Placeholder" && lowered.constant() == nullptr;
  return is_computed ? source.name + ":0" : "";
}

}  // namespace

void RegisterOnnx(Registry& registry) {
  const DialectRules rules = {.dispatch = DispatchOnnx,
                              .add_defaults = AddOnnxDefaults,
                              .name_for = NameFor,
                              .walk = WalkInOrder};
  // clang-format off
  registry.AddDialect(Dialect::kOnnx, rules, {
      RegisterOnnxBoxPools, RegisterOnnxGridSamples, RegisterOnnxPlacements,
      RegisterOnnxRandomDraws, RegisterOnnxSpectra, RegisterOnnxUnique,
      RegisterOnnxBlockWeights, RegisterOnnxDecoderAttention, RegisterOnnxFusedLayers,
      RegisterOnnxFusedNorms, RegisterOnnxIntegerProducts, RegisterOnnxLinearOps,
      RegisterOnnxMaskedAttention,
      RegisterOnnxLoop, RegisterOnnxSequenceOps,
      RegisterOnnxAttention, RegisterOnnxControlFlow, RegisterOnnxConvolutions,
      RegisterOnnxDefinitions, RegisterOnnxElementwise, RegisterOnnxIndexing,
      RegisterOnnxNormalizations, RegisterOnnxPools, RegisterOnnxProducts, RegisterOnnxQuantization,
      RegisterOnnxRecurrent, RegisterOnnxReductions, RegisterOnnxResizes, RegisterOnnxSelections,
      RegisterOnnxShapes, RegisterOnnxSlices, RegisterOnnxSources});
  // clang-format on
}

}  // namespace tf2onnx
