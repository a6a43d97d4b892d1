#include "tf_ops/scopes.h"

#include "base/limits.h"
#include "tf_ops/flow_ops.h"

namespace tf2onnx {
namespace {

void CheckDepth(const Scope* scope) {
  for (int depth = 0; scope != nullptr; scope = scope->parent) {
    if (++depth > kDeepestScope) {
      FailUnsupported("loops and conditionals nest more than ", kDeepestScope, " deep");
    }
  }
}

// Most of a graph is in no scope, and needs no entry.
template <typename Map>
void Record(Map& scopes, typename Map::key_type key, const Scope* scope) {
  if (scope != nullptr) {
    scopes[key] = scope;
  } else {
    scopes.erase(key);
  }
}

}  // namespace

bool Encloses(const Scope* outer, const Scope* inner) {
  while (inner != outer && inner != nullptr) inner = inner->parent;
  return inner == outer;
}

const Scope* LoopAround(const Scope* scope) {
  while (scope != nullptr && !scope->is_loop()) scope = scope->parent;
  return scope;
}

Scopes::Scopes(const std::vector<Node*>& order, ValueSet cut) : cut_(std::move(cut)) {
  // A later Enter may show that its loop lies in a branch. The nodes are then visited again.
  do {
    moved_a_frame_ = false;
    faults_.clear();
    for (const Node* node : order) {
      try {
        Visit(*node);
      } catch (const Error& error) {
        faults_.emplace(node, error);
        of_nodes_.erase(node);
        for (const Value* output : node->outputs()) of_values_.erase(output);
      }
    }
  } while (moved_a_frame_);
}

const Scope* Scopes::Of(const Value* value) const {
  const auto found = of_values_.find(value);
  return found != of_values_.end() && !cut_.contains(value) ? found->second : nullptr;
}

const Scope* Scopes::Of(const Node* node) const {
  const auto found = of_nodes_.find(node);
  return found != of_nodes_.end() ? found->second : nullptr;
}

const Error* Scopes::FaultOf(const Node* node) const {
  const auto found = faults_.find(node);
  return found != faults_.end() ? &found->second : nullptr;
}

void Scopes::Visit(const Node& node) {
  // Sorting ignores edges from NextIteration, so one outside a loop could hide a cycle.
  for (const Value* input : node.inputs()) {
    if (input == nullptr) continue;
    if (!cut_.contains(input) && IsNextIteration(*input->producer()) && BackEdgeOf(node) == nullptr)
      FailInvalid("it reads ", input->name, ", which only the Merge of a loop may");
  }
  if (IsMerge(node)) {
    VisitMerge(node);
    return;
  }
  const Scope* own = Meeting(node);
  if (IsEnter(node)) own = Frame(node, own);
  if (IsExit(node)) {
    if (own == nullptr || !own->is_loop()) FailUnsupported("it leaves no loop");
    own = own->parent;
  }
  Record(of_nodes_, &node, own);
  const bool branches = IsSwitch(node) && LoopCondOf(node) == nullptr;
  for (const Value* output : node.outputs()) {
    Record(of_values_, output, branches ? Branch(node, own, output->index()) : own);
  }
}

void Scopes::VisitMerge(const Node& node) {
  const Scope* own = nullptr;
  if (BackEdgeOf(node) != nullptr) {
    own = Of(InitialValueOf(node));
    if (own == nullptr || !own->is_loop()) FailUnsupported("its loop has no Enter");
  } else {
    for (const Value* input : node.inputs()) {
      if (Encloses(own, Of(input))) own = Of(input);
    }
    if (own == nullptr || own->is_loop()) FailUnsupported("it joins no branches of a conditional");
    own = own->parent;
  }
  Record(of_nodes_, &node, own);
  for (const Value* output : node.outputs()) Record(of_values_, output, own);
}

const Scope* Scopes::Meeting(const Node& node) const {
  const Scope* deepest = nullptr;
  for (const Value* input : node.inputs()) {
    if (input == nullptr) continue;
    if (Encloses(deepest, Of(input))) {
      deepest = Of(input);
    } else if (!Encloses(Of(input), deepest)) {
      FailUnsupported("its inputs come from different branches or loops");
    }
  }
  for (const Node* before : node.control_inputs) {
    if (Encloses(deepest, Of(before))) deepest = Of(before);
  }
  return deepest;
}

const Scope* Scopes::Frame(const Node& enter, const Scope* around) {
  CheckDepth(around);
  const auto& name = enter.attributes.Get<std::string>("frame_name");
  Scope*& frame = frames_[name];
  if (frame == nullptr) frame = &scopes_.emplace_back(Scope{.parent = around, .frame = name});
  if (!Encloses(around, frame->parent)) {
    if (!Encloses(frame->parent, around) || Encloses(frame, around)) {
      FailUnsupported("its loop is entered from different branches");
    }
    frame->parent = around;
    moved_a_frame_ = true;
  }
  return frame;
}

const Scope* Scopes::Branch(const Node& gate, const Scope* around, int64_t branch) {
  CheckDepth(around);
  Value* selector = OriginOf(gate.input(1), cut_);
  const Scope*& scope = branches_[{around, selector, branch, gate.output_count()}];
  if (scope == nullptr)
    scope = &scopes_.emplace_back(around, selector, branch, gate.output_count());
  return scope;
}

}  // namespace tf2onnx
