#pragma once

#include <string>
#include <vector>

#include "base/log.h"
#include "ir/interface.h"

// Keras's augmentation and noise layers, which are active in what model.export() writes.
namespace tf2onnx {

// Marks the Identities and Consts that TurnOffAugmentation made, so that `verify` can do the same.
inline constexpr const char* kTurnedOffForInference = "_turned_off_for_inference";

// The name scopes of the active layers that the outputs need.
std::vector<std::string> FindAugmentation(const Interface& interface);

// Makes each such layer behave as with training=False. A branch's predicate may become constant.
void TurnOffAugmentation(Graph& graph, const Interface& interface, const Log& log);

// Gives a defect to each random op that the outputs still need, as it may be meant for training.
void RefuseRemainingNoise(const Interface& interface);

}  // namespace tf2onnx
