#pragma once

#include <map>
#include <string>

#include "handlers/registry.h"

namespace tf2onnx {

// Each is defined in the file or the folder of its name. A new one goes here and in
// RegisterKeras().
Family RegisterKerasActivations, RegisterKerasApplications, RegisterKerasAttention,
    RegisterKerasConvolutions, RegisterKerasDense, RegisterKerasFunctions, RegisterKerasMerges,
    RegisterKerasNormalizations, RegisterKerasPools, RegisterKerasPreprocessing,
    RegisterKerasRecurrent, RegisterKerasRecurrentWrappers, RegisterKerasReshaping,
    RegisterKerasSources, RegisterKerasTensorFlowCalls;

// Why an op has no handler, by op. Each of these adds the ops of its family.
using Refusals = std::map<std::string, std::string>;
void ListRefusedFunctions(Refusals& refusals);
void ListRefusedTensorFlowCalls(Refusals& refusals);

}  // namespace tf2onnx
