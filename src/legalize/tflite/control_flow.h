#pragma once

#include <functional>

#include "legalize/spelling/spelling.h"

// If and Loop as TFLite's IF and WHILE.
namespace tf2onnx {

// The rules for the two ops. The regions are spelled afterwards.
Values SpellTfliteIf(const Spelling& s);
Values SpellTfliteLoop(const Spelling& s);

// Gives the results of all regions the tensors of their own that the kernels need. No pass may
// merge nodes after this.
void SeparateRegionResults(Graph& graph);

// The rest is for the two rules.

// Builds the next values of a WHILE's variables. It may use values from outside.
using WhileTurn = std::function<Values(Builder&, const Values& variables)>;

struct WhileStart {
  // The first two are the int64 count of steps so far, and whether to go on.
  Values variables;
  // What holds for each inside the body, and what holds after the loop.
  std::vector<Type> types_inside;
  std::vector<Type> types_after;
  // The count at which the loop ends.
  Value* end = nullptr;
  // Whether the second variable can be false.
  bool ends_early = false;
};

Values EmitWhile(Builder& b, const WhileStart& start, const WhileTurn& turn);

// A copy of `x` whose shape LiteRT learns only in a run, so that it prepares the ops below no
// sooner. `zero` is an int32 0 that is no constant.
Value* ShapedAtRun(Builder& b, Value* x, Value* zero);

// Narrow weights, built again by `b`, as the kernels in a region need them constant. Returns any
// other value as it is.
Value* WithOwnLevels(Builder& b, Value* outside);

}  // namespace tf2onnx
