#include "handlers/tflite/dialect.h"

#include "handlers/lowering.h"
#include "handlers/tflite/quantized_operands.h"
#include "handlers/tflite/tensorflow_twins.h"
#include "ir/match.h"
#include "tflite_ops/source_ops.h"

namespace tf2onnx {

// Each is defined in the file of its name. A new one goes here and in RegisterTflite().
Family RegisterTfliteArrays, RegisterTfliteControlFlow, RegisterTfliteConvolutions,
    RegisterTfliteDense, RegisterTfliteDetection, RegisterTfliteElementwise, RegisterTfliteHashes,
    RegisterTfliteLandmarks, RegisterTfliteLookups, RegisterTflitePools, RegisterTfliteRecurrent,
    RegisterTfliteSkipGrams, RegisterTfliteSources, RegisterTfliteTensorFlowTwins;

namespace {

// These hand their operands on as they are, so they also take lists.
bool OnlyPassesOn(std::string_view op) {
  return op.starts_with(kFlexPrefix) ||
         IsOneOf(op, {"ASSIGN_VARIABLE", "Const", "DENSIFY", "HASHTABLE_IMPORT", "IF",
                      "READ_VARIABLE", "STABLEHLO_COMPOSITE", kTfliteState, "WHILE"});
}

Values RunHandler(NodeContext& node) {
  const Handler* handler = node.registry().Find(Dialect::kTflite, node.op());
  const bool is_flex = node.op().starts_with(kFlexPrefix);
  if (handler == nullptr && !is_flex) {
    const std::string_view reason = WhyNotConverted(node.op());
    FailUnsupported(reason.empty() ? kNoHandler : reason);
  }
  for (int64_t i = 0; i < node.input_count(); ++i) {
    const Value* input = node.optional_input(i);
    if (input == nullptr) continue;
    if (!ExistsInOnnx(input->dtype()))
      Fail(ErrorKind::kNotStatic, "it reads ", node.source().input(i)->name);
    if (input->type.list && !OnlyPassesOn(node.op())) FailUnsupported("it can't take a list");
  }
  if (is_flex)
    return AsTensorFlow(node, node.op().substr(kFlexPrefix.size()), node.inputs(),
                        node.source().attributes);
  return OnlyPassesOn(node.op()) ? (*handler)(node) : WithQuantizedOperands(node, *handler);
}

Values DispatchTflite(NodeContext& node) {
  Values results = RunHandler(node);
  if (std::ssize(results) > node.output_count()) FailInvalid("it has too few outputs");
  for (int64_t i = 0; i < std::ssize(results); ++i) {
    const Type declared = LoweredType(node.source().output(i)->type);
    if (!ExistsInOnnx(declared.dtype)) continue;
    if (results[i]->type.list || results[i]->dtype() != declared.dtype)
      FailInvalid("it gives ", ToString(results[i]->type), ", but declares ",
                  NameOf(declared.dtype));
    // The file's sizes hold only until the inputs are resized, but its ranks always do.
    if (!results[i]->has_rank() && declared.shape && !declared.shape->empty())
      results[i] = node.builder().Refine(results[i], Dims(declared.shape->size()));
  }
  return results;
}

// A value that stands for the file's "v" is called "v:0"; see source_names.h.
std::string NameOfResult(const Value& source, const Value& lowered) {
  const bool is_computed = source.producer()->op != "Placeholder" && lowered.constant() == nullptr;
  return is_computed && !source.name.empty() ? source.name + ":0" : "";
}

}  // namespace

std::string_view WhyNotConverted(std::string_view op) {
  if (op.starts_with("STABLEHLO_") && op != "STABLEHLO_COMPOSITE")
    return "StableHLO's operators are not converted yet";
  if (IsOneOf(op, {"CALL", "CONCAT_EMBEDDINGS", "PLACEHOLDER_FOR_GREATER_OP_CODES"}))
    return "LiteRT has no kernel that says what it does";
  if (IsOneOf(op, {"DISPATCH_OP", "edgetpu-custom-op", "ethos-u"}))
    return "it holds code for an accelerator; convert the file from before it was compiled";
  if (op == "DELEGATE") return "it stands for code outside the file";
  return "";
}

void RegisterTflite(Registry& registry) {
  const DialectRules rules = {.dispatch = DispatchTflite,
                              .add_defaults = [](Node& /*node*/) {},
                              .name_for = NameOfResult,
                              .walk = WalkInOrder};
  // clang-format off
  registry.AddDialect(Dialect::kTflite, rules, {
      RegisterTfliteArrays, RegisterTfliteControlFlow, RegisterTfliteConvolutions,
      RegisterTfliteDense, RegisterTfliteDetection, RegisterTfliteElementwise,
      RegisterTfliteHashes, RegisterTfliteLandmarks, RegisterTfliteLookups, RegisterTflitePools,
      RegisterTfliteRecurrent, RegisterTfliteSkipGrams, RegisterTfliteSources,
      RegisterTfliteTensorFlowTwins});
  // clang-format on
}

}  // namespace tf2onnx
