#include "handlers/keras/families.h"
#include "handlers/keras/functions/families.h"
#include "keras_ops/call_record.h"

namespace tf2onnx {

namespace functions {
namespace {

void RegisterAll(Registry& registry) {
  // clang-format off
  for (Family* family : {
      RegisterBinary, RegisterCtc, RegisterDecompositions, RegisterFourier, RegisterGenerators,
      RegisterImageFilters,
      RegisterImageSampling, RegisterImages, RegisterIndexing, RegisterJoinsAndSplits,
      RegisterLinearAlgebra, RegisterLosses, RegisterNonlinearities, RegisterNormalizing,
      RegisterOrdering, RegisterPatches, RegisterProducts, RegisterRearrange, RegisterReductions,
      RegisterShaping, RegisterUnary, RegisterWindows})
    family(registry);
  // clang-format on
}

}  // namespace
}  // namespace functions

void RegisterKerasFunctions(Registry& registry) { functions::RegisterAll(registry); }

void ListRefusedFunctions(Refusals& refusals) {
  const auto refuse = [&](const OpNames& classes, const char* reason) {
    for (const std::string& name : classes) refusals[absl::StrCat(kKerasOpPrefix, name)] = reason;
  };
  refuse({"AssociativeScan", "Cond", "ForiLoop", "JVP", "Map", "Scan", "Switch", "VectorizedMap",
          "WhileLoop"},
         "it calls a Python function; export a SavedModel");
  refuse("Eig", "only symmetric matrices are decomposed; use eigh, or cut the graph before it");
  refuse({"Polar", "ViewAsComplex"}, "it gives complex numbers; export a SavedModel");
  refuse({"Arange", "Bartlett", "Blackman", "Hamming", "Hanning", "Kaiser"},
         "its length is a tensor, which Keras 3.16 refuses too; pass a number");
  refuse("ElasticTransform", "it draws random numbers, also outside training");
}

}  // namespace tf2onnx
