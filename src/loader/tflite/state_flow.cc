#include "loader/tflite/state_flow.h"

#include "tf_ops/graph_edits.h"
#include "tflite_ops/source_ops.h"

namespace tf2onnx {
namespace {

bool IsTable(const Slot& slot) { return slot.kind >= Slot::Kind::kTableKeys; }

}  // namespace

Value* StateFlow::Open(const Slot& slot, const Value& like) {
  const auto found = before_first_run_.find(slot);
  Value* first = found != before_first_run_.end() ? found->second : nullptr;
  if (first != nullptr && (IsTable(slot) || is_initializing_)) return first;
  Node& node =
      *graph_.AddNode(kTfliteState, slot.name, first != nullptr ? Values{first} : Values{});
  Value* value = node.AddOutput(like.type);
  if (!like.has_rank() && first != nullptr) value->type.shape = first->type.shape;
  value->quantization = like.quantization;
  if (IsTable(slot))
    node.defect = Error(ErrorKind::kInvalidInput, "nothing fills this table before it is read");
  if (!IsTable(slot) && !is_initializing_) at_start_.emplace_back(slot, value);
  return value;
}

void StateFlow::AddRegionInputs() {
  for (; input_count_ < passed_->size(); ++input_count_) {
    const Slot& slot = (*passed_)[input_count_];
    const Value* outside = outer_->now_.at(slot);
    Value* input = now_[slot] = graph_.AddInput("", outside->type);
    input->quantization = outside->quantization;
  }
}

Value* StateFlow::Read(const Slot& slot, const Value& like) {
  if (outer_ != nullptr) AddRegionInputs();
  if (const auto known = now_.find(slot); known != now_.end()) return known->second;
  if (outer_ == nullptr) return now_[slot] = Open(slot, like);
  outer_->Read(slot, like);
  passed_->push_back(slot);
  AddRegionInputs();
  return now_.at(slot);
}

void StateFlow::Write(const Slot& slot, Value* value) {
  Read(slot, *value);
  now_[slot] = value;
}

bool StateFlow::IsFilled(const Slot& slot) const {
  if (outer_ != nullptr) return outer_->IsFilled(slot);
  const auto known = now_.find(slot);
  return before_first_run_.contains(slot) ||
         (known != now_.end() && known->second->producer()->op != kTfliteState);
}

void StateFlow::StartWith(const Slot& slot, const Tensor& value) {
  if (outer_ != nullptr) return outer_->StartWith(slot, value);
  if (!before_first_run_.contains(slot))
    before_first_run_[slot] = AddConst(graph_, slot.name + "/first_value", value);
}

void StateFlow::BeginInitializing() {
  if (outer_ != nullptr || is_initializing_ || !now_.empty())
    FailUnsupported("a CALL_ONCE in a called subgraph, or after a use of state, is not supported",
                    kTrySource);
  is_initializing_ = true;
}

void StateFlow::EndInitializing() {
  for (const auto& [slot, value] : std::exchange(now_, {})) before_first_run_[slot] = value;
  is_initializing_ = false;
}

Values StateFlow::FinishRegion() {
  AddRegionInputs();
  Values last;
  for (const Slot& slot : *passed_) last.push_back(now_.at(slot));
  return last;
}

std::vector<TfliteVariable> StateFlow::Variables(int64_t subgraph) const {
  std::vector<TfliteVariable> variables;
  for (const auto& [slot, first] : at_start_) {
    TfliteVariable& variable = variables.emplace_back(slot.name, first, now_.at(slot));
    if (slot.kind == Slot::Kind::kVariable) variable.container = slot.container;
    if (slot.kind == Slot::Kind::kTensor && slot.subgraph == subgraph)
      variable.tensor_index = slot.index;
  }
  return variables;
}

}  // namespace tf2onnx
