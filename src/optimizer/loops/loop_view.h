#pragma once

#include "ir/regions.h"
#include "onnx_ops/builder.h"

namespace tf2onnx {

// Names the parts of a Loop. A slot is the index of one of its outputs: carried, then stacked.
class LoopView {
 public:
  explicit LoopView(const Node& node)
      : node_(node), body_(*RegionsOf(node).at(0)), inputs_(body_.inputs()) {}

  const Node& node() const { return node_; }
  const Graph& body() const { return body_; }
  int64_t carried_count() const { return OwnInputCount(node_) - kFirstCarried; }
  Value* iteration() const { return inputs_[0]; }
  Value* initial(int64_t slot) const { return node_.input(kFirstCarried + slot); }
  Value* current(int64_t slot) const { return inputs_.at(kFirstCarried + slot); }
  Value* result(int64_t slot) const { return body_.outputs().at(1 + slot); }

  // The slot that this is the current value of.
  std::optional<int64_t> SlotOf(const Value* value) const;
  // A captured or constant value of the body, as the builder outside sees it; else null.
  Value* Outside(Builder& builder, const Value* value) const;

  // For a slot that starts at a constant and grows by 1, that constant.
  std::optional<int64_t> CounterStart(int64_t slot) const;
  // For a value of the body that is the iteration's number plus a constant, that constant.
  std::optional<int64_t> IterationOffset(const Value* value) const;
  bool IsIteration(const Value* value) const { return IterationOffset(value) == 0; }

 private:
  const Node& node_;
  const Graph& body_;
  Values inputs_;
};

// The value before any casts from one index type to the other.
Value* WithoutIndexCasts(Value* value);
// Whether two integers of one element are known to be equal.
bool SameNumber(Value* a, Value* b);

}  // namespace tf2onnx
