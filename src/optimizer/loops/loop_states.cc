#include "optimizer/loops/loop_states.h"

#include "ir/match.h"
#include "optimizer/loops/gate_algebra.h"
#include "optimizer/loops/step_masks.h"

namespace tf2onnx {
namespace {

// The Slice or Split that takes just these columns, or null.
Value* TakerOf(const LoopView& loop, const Columns& columns) {
  for (const Node& node : loop.body().nodes()) {
    if (node.op != "Slice" && node.op != "Split") continue;
    for (Value* part : node.outputs()) {
      if (WidthOf(part) == columns.count && Traced({part, 0, columns.count}) == columns)
        return part;
    }
  }
  return nullptr;
}

// One state for each part of a Concat. Without that, the whole as one.
std::vector<StateUpdate> PartsOf(const LoopView& loop, const StateUpdate& whole) {
  std::vector<StateUpdate> parts;
  int64_t column = 0;
  Values pending = {whole.next};
  while (!pending.empty()) {
    Value* next = pending.back();
    pending.pop_back();
    const Node* joined = MadeBy(next, "Concat");
    if (joined != nullptr && joined->attributes.Get<int64_t>("axis") == 1) {
      pending.insert(pending.end(), joined->inputs().rbegin(), joined->inputs().rend());
      continue;
    }
    const int64_t width = WidthOf(next).value_or(0);
    Value* current = width > 0 ? TakerOf(loop, {whole.current, column, width}) : nullptr;
    if (current == nullptr) return {whole};
    parts.push_back({whole.slot, current, next, column});
    column += width;
  }
  return parts.size() > 1 && WidthOf(whole.current) == column ? parts : std::vector{whole};
}

}  // namespace

LoopStates FindStates(const LoopView& loop) {
  LoopStates found;
  for (int64_t slot = 0; slot < loop.carried_count(); ++slot) {
    Value* current = loop.current(slot);
    Value* next = loop.result(slot);
    if (!IsFloat(next->dtype()) || next->type.list || current->uses().empty()) continue;
    Value* lengths = nullptr;
    Value* mask = nullptr;
    if (const auto limit = MatchLengthMask(loop, next); limit && limit->stopped == current) {
      lengths = limit->lengths;
      next = limit->running;
    } else if (const auto gaps = MatchGapMask(loop, next); gaps && gaps->skipped == current) {
      mask = gaps->mask;
      next = gaps->running;
    } else if (MadeBy(next, "Where") != nullptr) {
      throw NotExact{"its mask is neither a length nor one bool for each row and step"};
    }
    if (!found.states.empty() && (found.lengths != lengths || found.mask != mask))
      throw NotExact{"its states stop at different steps"};
    found.lengths = lengths;
    found.mask = mask;
    for (const StateUpdate& part : PartsOf(loop, {slot, current, next}))
      found.states.push_back(part);
  }
  return found;
}

}  // namespace tf2onnx
