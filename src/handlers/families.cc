// The one list of all families of handlers.
#include "handlers/registry.h"

namespace tf2onnx {

void RegisterActivations(Registry& registry);
void RegisterArithmetic(Registry& registry);
void RegisterAudio(Registry& registry);
void RegisterBits(Registry& registry);
void RegisterBlockRearrangements(Registry& registry);
void RegisterBoxSuppression(Registry& registry);
void RegisterColors(Registry& registry);
void RegisterComplexArithmetic(Registry& registry);
void RegisterComplexNumbers(Registry& registry);
void RegisterConvolutions(Registry& registry);
void RegisterCrops(Registry& registry);
void RegisterCtcDecoding(Registry& registry);
void RegisterCumulative(Registry& registry);
void RegisterDiagonals(Registry& registry);
void RegisterFakeQuantization(Registry& registry);
void RegisterFilteredResizes(Registry& registry);
void RegisterFourierTransforms(Registry& registry);
void RegisterGathers(Registry& registry);
void RegisterGradients(Registry& registry);
void RegisterHistograms(Registry& registry);
void RegisterJoinsAndSplits(Registry& registry);
void RegisterLinearAlgebra(Registry& registry);
void RegisterLists(Registry& registry);
void RegisterLogic(Registry& registry);
void RegisterLookups(Registry& registry);
void RegisterLosses(Registry& registry);
void RegisterMatrixProducts(Registry& registry);
void RegisterNormalizations(Registry& registry);
void RegisterPads(Registry& registry);
void RegisterPartitions(Registry& registry);
void RegisterPatches(Registry& registry);
void RegisterPools(Registry& registry);
void RegisterProjectiveTransforms(Registry& registry);
void RegisterQuantization(Registry& registry);
void RegisterRagged(Registry& registry);
void RegisterRaggedVariants(Registry& registry);
void RegisterRandom(Registry& registry);
void RegisterRecurrentCells(Registry& registry);
void RegisterReductions(Registry& registry);
void RegisterResizes(Registry& registry);
void RegisterScatters(Registry& registry);
void RegisterSearches(Registry& registry);
void RegisterSegments(Registry& registry);
void RegisterSets(Registry& registry);
void RegisterShapes(Registry& registry);
void RegisterSlices(Registry& registry);
void RegisterSources(Registry& registry);
void RegisterSparse(Registry& registry);
void RegisterSpecialFunctions(Registry& registry);
void RegisterStrings(Registry& registry);

const Registry& Registry::BuiltIn() {
  static const Registry built_in = [] {
    Registry registry;
    RegisterActivations(registry);
    RegisterArithmetic(registry);
    RegisterAudio(registry);
    RegisterBits(registry);
    RegisterBlockRearrangements(registry);
    RegisterBoxSuppression(registry);
    RegisterColors(registry);
    RegisterComplexArithmetic(registry);
    RegisterComplexNumbers(registry);
    RegisterConvolutions(registry);
    RegisterCrops(registry);
    RegisterCtcDecoding(registry);
    RegisterCumulative(registry);
    RegisterDiagonals(registry);
    RegisterFakeQuantization(registry);
    RegisterFilteredResizes(registry);
    RegisterFourierTransforms(registry);
    RegisterGathers(registry);
    RegisterGradients(registry);
    RegisterHistograms(registry);
    RegisterJoinsAndSplits(registry);
    RegisterLinearAlgebra(registry);
    RegisterLists(registry);
    RegisterLogic(registry);
    RegisterLookups(registry);
    RegisterLosses(registry);
    RegisterMatrixProducts(registry);
    RegisterNormalizations(registry);
    RegisterPads(registry);
    RegisterPartitions(registry);
    RegisterPatches(registry);
    RegisterPools(registry);
    RegisterProjectiveTransforms(registry);
    RegisterQuantization(registry);
    RegisterRagged(registry);
    RegisterRaggedVariants(registry);
    RegisterRandom(registry);
    RegisterRecurrentCells(registry);
    RegisterReductions(registry);
    RegisterResizes(registry);
    RegisterScatters(registry);
    RegisterSearches(registry);
    RegisterSegments(registry);
    RegisterSets(registry);
    RegisterShapes(registry);
    RegisterSlices(registry);
    RegisterSources(registry);
    RegisterSparse(registry);
    RegisterSpecialFunctions(registry);
    RegisterStrings(registry);
    return registry;
  }();
  return built_in;
}

}  // namespace tf2onnx
