#pragma once

#include <optional>
#include <string>
#include <vector>

#include "emitter/legalize.h"
#include "handlers/lowering.h"
#include "onnx_ops/builder.h"

namespace tf2onnx {

inline constexpr int kDefaultOpset = 15;

// One try at one opset: lowered, optimized and legalized, but not written. Weights are not read
// yet, so trying another opset costs little.
struct Translation {
  int opset = 0;
  Lowered lowered;
  std::vector<Obstacle> obstacles;
  // Held back, as only those of the try that is kept concern the user.
  std::vector<std::pair<Log::Level, std::string>> messages;

  bool ok() const { return lowered.problems.empty() && obstacles.empty(); }
};

Translation Translate(const Interface& interface, int opset);

// The first that works, counting up from `opset`.
std::optional<Translation> TranslateAtLowest(const Interface& interface, int opset);

}  // namespace tf2onnx
