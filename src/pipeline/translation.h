#pragma once

#include <optional>

#include "emitter/onnx/writer.h"
#include "handlers/lowering.h"
#include "onnx_ops/op_traits.h"
#include "pipeline/ir_dump.h"

namespace tf2onnx {

struct TranslationSettings {
  const Emitter* emitter = &kOnnxEmitter;
  CustomOps custom_ops;
  bool optimize = true;
  bool keep_stages = false;
  bool fp16 = false;
  bool allow_float32 = false;
  // From --target. Without a value, the emitter's own runtime.
  std::optional<Runtime> runtime;
  // As in TargetOptions.
  std::function<void(Graph&)> after_spelling;
  bool integer_io = false;

  OpsetRange opsets() const { return OpsetsOf(runtime.value_or(emitter->runtime)); }
  Target TargetAt(int opset) const {
    const Runtime chosen = runtime.value_or(emitter->runtime);
    return {chosen, emitter->has_opsets ? opset : kNewestOpset,
            chosen == Runtime::kOnnxRuntime &&
                custom_ops.version_by_domain.contains(std::string(kExtensionsDomain))};
  }
};

// The flags that stay as the user gave them when an advice is followed.
struct FixedFlags {
  TranslationSettings settings;
  std::optional<int> opset;
  bool expose_state = false;
};

// Whether there are problems, and all of them would go away at some other opset.
bool AreAboutOpset(const Problems& problems);

// One try at one opset: lowered, optimized and legalized, but not written. Weights are not read
// yet, so trying another opset costs little. The problems are those of the first stage that had
// any.
struct Translation : Lowered {
  int opset = 0;
  // Held back, as only those of the try that is kept concern the user.
  std::vector<std::pair<Log::Level, std::string>> messages;
  // With `keep_stages`.
  Stages stages;

  bool ok() const { return problems.empty(); }
};

// Only the first stage, with the built-in handlers.
Lowered LowerAt(int opset, const Interface& interface, const TranslationSettings& settings = {},
                const Log& log = {}, const std::vector<Node*>& also = {});

// A format without opsets is always translated as at the newest.
Translation Translate(const Interface& interface, int opset, const TranslationSettings& settings);

// Fails where the model's shapes contradict each other in a way that lowering it once does not
// show. That costs a second pass, so it is asked only before a failure is taken for our own.
void RequireConsistentShapes(const std::string& path, const Interface& interface,
                             const TranslationSettings& settings);

// The first that works, counting up from `opset`.
std::optional<Translation> TranslateAtLowest(const Interface& interface, int opset,
                                             const TranslationSettings& settings);

}  // namespace tf2onnx
