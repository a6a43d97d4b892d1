#pragma once

#include <optional>

#include "optimizer/loops/loop_view.h"

namespace tf2onnx {

// A list to which a loop writes one item in each iteration, and that it does not read. The
// Loop can stack the items itself, so the time stays linear in their number.
class CollectedList {
 public:
  static std::optional<CollectedList> Match(const LoopView& loop, int64_t slot);

  // The value of the body that is written.
  Value* item() const { return item_; }
  // The list has one slot, which each iteration overwrites. The item is then carried, not stacked.
  bool keeps_last_only() const { return keeps_last_only_; }
  // What that slot holds before the first iteration.
  Value* Blank(Builder& b) const;

  // Builds the list as it is after the loop, from the Loop's output `items`.
  Value* Rebuilt(Builder& b, Value* items) const;

 private:
  Value* item_ = nullptr;
  // What was written before the loop, such as the first item of a tf.scan.
  Values earlier_items_;
  Value* reserved_count_ = nullptr;
  Value* element_shape_ = nullptr;
  bool keeps_last_only_ = false;
  // Whether a write may make the list longer.
  bool grows_ = false;
};

// Rewrites a read of ListFromTensor(x) as a read of x. Returns no values for any other node.
Values ReadFromRows(Builder& b, const Node& node);

}  // namespace tf2onnx
