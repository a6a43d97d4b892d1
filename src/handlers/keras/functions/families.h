#pragma once

#include "handlers/registry.h"

namespace tf2onnx::functions {

// Each is defined in the file of its name. A new one goes here and in RegisterKerasFunctions().
Family RegisterBinary, RegisterDecompositions, RegisterCtc, RegisterFourier, RegisterGenerators,
    RegisterImageFilters, RegisterImages, RegisterImageSampling, RegisterIndexing,
    RegisterJoinsAndSplits, RegisterLinearAlgebra, RegisterLosses, RegisterNonlinearities,
    RegisterNormalizing, RegisterOrdering, RegisterPatches, RegisterProducts, RegisterRearrange,
    RegisterReductions, RegisterShaping, RegisterUnary, RegisterWindows;

}  // namespace tf2onnx::functions
