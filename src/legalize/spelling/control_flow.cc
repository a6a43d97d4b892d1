#include "legalize/spelling/control_flow.h"

#include "absl/container/flat_hash_map.h"
#include "ir/axes.h"
#include "ir/match.h"
#include "ir/regions.h"

namespace tf2onnx {

Values ShareCaptures(const Node& branching) {
  const std::vector<Graph*> branches = RegionsOf(branching);
  Values shared;
  absl::flat_hash_map<const Value*, int64_t> places;
  absl::flat_hash_map<const Value*, int64_t> place_of_capture;
  for (const Graph* branch : branches) {
    for (const Value* capture : branch->inputs()) {
      Value* outside = CapturedBy(branching, capture);
      const auto [entry, is_new] = places.emplace(outside, std::ssize(shared));
      if (is_new) shared.push_back(outside);
      place_of_capture[capture] = entry->second;
    }
  }
  for (Graph* branch : branches) {
    const Values captures = branch->inputs();
    branch->AdoptCaptures();
    Values inputs;
    for (const Value* outside : shared) inputs.push_back(branch->AddInput("", outside->type));
    for (Value* capture : captures) {
      Value* input = inputs[place_of_capture.at(capture)];
      input->type = capture->type;
      input->name = capture->name;
      input->elements = capture->elements;
      capture->ReplaceUsesWith(input);
    }
    branch->KeepInputs(Iota(std::ssize(captures), std::ssize(captures) + std::ssize(inputs)));
  }
  return shared;
}

bool IsCounted(const Node& loop) {
  const Graph& body = *RegionsOf(loop)[0];
  const Value* goes_on = body.outputs()[0];
  return loop.optional_input(0) != nullptr &&
         (loop.optional_input(1) == nullptr || ConstantScalar(loop.input(1)) == 1) &&
         (goes_on == body.inputs()[1] || ConstantScalar(goes_on) == 1);
}

Value* SizeBeforeLoop(const Spelling& s, const Dim& size) {
  if (size.is_static()) return s.b.Vector({size.value()});
  for (Value* input : s.node.inputs()) {
    if (input == nullptr || !input->has_rank()) continue;
    for (int64_t axis = 0; axis < input->rank(); ++axis) {
      if (input->dim(axis).SameAs(size)) return s.b.Sizes(input, {axis});
    }
  }
  return nullptr;
}

}  // namespace tf2onnx
