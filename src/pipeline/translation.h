#pragma once

#include <optional>
#include <string>
#include <vector>

#include "handlers/lowering.h"
#include "legalize/onnx/legalize.h"
#include "onnx_ops/builder.h"

namespace tf2onnx {

inline constexpr int kDefaultOpset = 15;

struct TranslationSettings {
  CustomOps custom_ops;
  bool optimize = true;
  bool keep_stages = false;
  bool fp16 = false;
  bool allow_float32 = false;
};

// One try at one opset: lowered, optimized and legalized, but not written. Weights are not read
// yet, so trying another opset costs little.
struct Translation {
  int opset = 0;
  Lowered lowered;
  std::vector<Obstacle> obstacles;
  // Held back, as only those of the try that is kept concern the user.
  std::vector<std::pair<Log::Level, std::string>> messages;

  // With `keep_stages`: each step that changed the graph, and the IR after it.
  std::vector<std::pair<std::string, std::string>> stages;

  bool ok() const { return lowered.problems.empty() && obstacles.empty(); }
};

Translation Translate(const Interface& interface, int opset,
                      const TranslationSettings& settings = {});

// Fails where the model's shapes contradict each other in a way that lowering it once does not
// show. That costs a second pass, so it is asked only before a failure is taken for our own.
void RequireConsistentShapes(const std::string& path, const Interface& interface,
                             const TranslationSettings& settings);

// The first that works, counting up from `opset`.
std::optional<Translation> TranslateAtLowest(const Interface& interface, int opset,
                                             const TranslationSettings& settings = {});

}  // namespace tf2onnx
