#include "handlers/tensorflow/dialect.h"

#include <algorithm>

#include "handlers/registry.h"
#include "handlers/tensorflow/block_lowering.h"
#include "tf_ops/op_defaults.h"

namespace tf2onnx {

// Each is defined in the file of its name. A new one goes here and in RegisterTensorFlow().
Family RegisterActivations, RegisterArithmetic, RegisterAudio, RegisterBandedMatrices,
    RegisterBessel, RegisterBitcasts, RegisterBits, RegisterBlockRearrangements, RegisterBoxDrawing,
    RegisterBoxSuppression, RegisterByteProducts, RegisterCharacters, RegisterColors,
    RegisterComplexArithmetic, RegisterComplexMatrices, RegisterComplexNumbers, RegisterConditions,
    RegisterConvolutions, RegisterCrops, RegisterCrosses, RegisterCtcDecoding, RegisterCtcLoss,
    RegisterCudnn, RegisterCumulative, RegisterDecompositions, RegisterDiagonals,
    RegisterDistributions, RegisterEditDistance, RegisterEinsum, RegisterFakeQuantization,
    RegisterFilteredResizes, RegisterFourierTransforms, RegisterFractionalPools, RegisterGamma,
    RegisterGathers, RegisterGlimpses, RegisterGradients, RegisterHistograms,
    RegisterIncompleteIntegrals, RegisterIndexMaps, RegisterInverseFunctions,
    RegisterJoinsAndSplits, RegisterLayerGradients, RegisterLinearAlgebra, RegisterListGradients,
    RegisterLists, RegisterLogic, RegisterLookups, RegisterLosses, RegisterMatrixProducts,
    RegisterNamedIntegrals, RegisterNextAfter, RegisterNormalizations, RegisterPads,
    RegisterPartitions, RegisterPatches, RegisterPools, RegisterProjectiveTransforms,
    RegisterQuantization, RegisterRagged, RegisterRaggedVariants, RegisterRandom,
    RegisterRandomCrops, RegisterRangeChanges, RegisterRangeKeepers, RegisterRankings,
    RegisterRecurrentCells, RegisterReductions, RegisterReorderings, RegisterResizes,
    RegisterScatters, RegisterSearches, RegisterSegments, RegisterSetOperations, RegisterSets,
    RegisterShapes, RegisterSlices, RegisterSources, RegisterSparse, RegisterSparseCounts,
    RegisterSparseMerges, RegisterSparseParts, RegisterSparseReductions,
    RegisterStatelessDistributions, RegisterStatelessRandom, RegisterStringHashes,
    RegisterStringJoins, RegisterStringReplacements, RegisterStringSplits, RegisterStrings,
    RegisterUniformQuantization, RegisterWindowGradients, RegisterXlaElements, RegisterXlaProducts,
    RegisterXlaReductions, RegisterXlaSlices, RegisterXlaSorts, RegisterXlaTiles, RegisterZeta;

namespace {

bool HasComplexOperand(const Node& node) {
  return std::ranges::any_of(node.inputs(), IsComplex, &Value::dtype) ||
         std::ranges::any_of(node.outputs(), IsComplex, &Value::dtype);
}

// Further outputs may be of any type, as long as nothing reads them.
void RequireTensors(const NodeContext& context) {
  const Node& node = context.source();
  for (int64_t i = 0; i < context.input_count(); ++i) {
    if (context.input(i)->type.list) FailUnsupported("it can't take a list");
    if (node.input(i)->dtype() == DType::kVariant && context.input(i)->dtype() != DType::kVariant) {
      FailUnsupported("it can't take a variant");
    }
    if (!ExistsInOnnx(context.input(i)->dtype())) {
      Fail(ErrorKind::kNotStatic, "it reads ", node.input(i)->name);
    }
  }
  if (node.output_count() > 0 && !ExistsInOnnx(StorageType(node.output()->dtype()))) {
    FailUnsupported(NameOf(node.output()->dtype()), " tensors are not supported");
  }
}

const Handler& Choose(const NodeContext& node) {
  const Registry& registry = node.registry();
  const Handler* real = registry.Find(Dialect::kTensorFlow, node.op());
  const Handler* complex = registry.Find(Dialect::kTensorFlow, node.op(), Operands::kComplex);
  const Handler* lists = registry.Find(Dialect::kTensorFlow, node.op(), Operands::kLists);
  const auto is_list = [](const Value* value) { return value->type.list.has_value(); };
  const bool takes_lists =
      std::ranges::any_of(node.inputs(), is_list) ||
      std::ranges::count(node.source().inputs(), DType::kVariant, &Value::dtype) > 0;
  if (lists != nullptr && (real == nullptr || takes_lists)) {
    return *lists;
  }
  if (real == nullptr && complex == nullptr) FailUnsupported(kNoHandler);
  RequireTensors(node);
  const Handler* fitting = HasComplexOperand(node.source()) ? complex : real;
  if (fitting == nullptr) {
    FailUnsupported(real != nullptr ? "complex" : "real", " tensors are not supported");
  }
  return *fitting;
}

Values Dispatch(NodeContext& node) {
  const Node& source = node.source();
  Values results = Choose(node)(node);
  for (size_t i = 0; i < results.size(); ++i) {
    const DType declared = StorageType(source.output(i)->dtype());
    if (results[i]->type.list || !ExistsInOnnx(declared)) continue;
    if (results[i]->dtype() != declared) {
      FailInvalid("it gives ", NameOf(results[i]->dtype()), ", but declares ", NameOf(declared));
    }
  }
  return results;
}

}  // namespace

void RegisterTensorFlow(Registry& registry) {
  const DialectRules rules = {
      .dispatch = Dispatch,
      .add_defaults = AddDefaultAttributes,
      .name_for = [](const Value& source, const Value& /*lowered*/) { return source.name; },
      .walk = WalkFlatControlFlow};
  // clang-format off
  registry.AddDialect(Dialect::kTensorFlow, rules, {
      RegisterActivations, RegisterArithmetic, RegisterAudio, RegisterBandedMatrices,
      RegisterBessel, RegisterBitcasts, RegisterBits, RegisterBlockRearrangements,
      RegisterBoxDrawing, RegisterBoxSuppression, RegisterByteProducts, RegisterCharacters,
      RegisterColors, RegisterComplexArithmetic, RegisterComplexMatrices, RegisterComplexNumbers,
      RegisterConditions, RegisterConvolutions, RegisterCrops, RegisterCrosses,
      RegisterCtcDecoding, RegisterCtcLoss, RegisterCudnn, RegisterCumulative,
      RegisterDecompositions, RegisterDiagonals, RegisterDistributions, RegisterEditDistance,
      RegisterEinsum, RegisterFakeQuantization, RegisterFilteredResizes,
      RegisterFourierTransforms, RegisterFractionalPools, RegisterGamma, RegisterGathers,
      RegisterGlimpses, RegisterGradients, RegisterHistograms, RegisterIncompleteIntegrals,
      RegisterIndexMaps, RegisterInverseFunctions, RegisterJoinsAndSplits,
      RegisterLayerGradients, RegisterLinearAlgebra, RegisterListGradients, RegisterLists,
      RegisterLogic, RegisterLookups, RegisterLosses, RegisterMatrixProducts,
      RegisterNamedIntegrals, RegisterNextAfter, RegisterNormalizations, RegisterPads,
      RegisterPartitions, RegisterPatches, RegisterPools, RegisterProjectiveTransforms,
      RegisterQuantization, RegisterRagged, RegisterRaggedVariants, RegisterRandom,
      RegisterRandomCrops, RegisterRangeChanges, RegisterRangeKeepers, RegisterRankings,
      RegisterRecurrentCells, RegisterReductions, RegisterReorderings, RegisterResizes,
      RegisterScatters, RegisterSearches, RegisterSegments, RegisterSetOperations, RegisterSets,
      RegisterShapes, RegisterSlices, RegisterSources, RegisterSparse, RegisterSparseCounts,
      RegisterSparseMerges, RegisterSparseParts, RegisterSparseReductions,
      RegisterStatelessDistributions, RegisterStatelessRandom, RegisterStringHashes,
      RegisterStringJoins, RegisterStringReplacements, RegisterStringSplits, RegisterStrings,
      RegisterUniformQuantization, RegisterWindowGradients, RegisterXlaElements,
      RegisterXlaProducts, RegisterXlaReductions, RegisterXlaSlices, RegisterXlaSorts,
      RegisterXlaTiles, RegisterZeta});
  // clang-format on
}

}  // namespace tf2onnx
