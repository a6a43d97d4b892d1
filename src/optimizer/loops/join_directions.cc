#include <algorithm>

#include "ir/match.h"
#include "ir/traversal.h"
#include "onnx_ops/builder.h"
#include "onnx_ops/rewrite.h"
#include "optimizer/cleanup/passes.h"
#include "optimizer/loops/passes.h"
#include "optimizer/loops/reversals.h"

namespace tf2onnx {
namespace {

constexpr int64_t kLengthsInput = 4;

bool Runs(const Node& node, std::string_view direction) {
  return IsOneOf(node.op, {"LSTM", "GRU", "RNN"}) && node.IsUsed() &&
         node.attributes.Get<std::string>("direction") == direction;
}

bool Needs(Node& node, const Node& other) {
  return std::ranges::count(Upstream({&node}, Edges::kData), &other) > 0;
}

// Returns why the two can't be one bidirectional node, or null.
const char* ObstacleToJoining(Node& forward, Node& backward) {
  Attributes attributes = backward.attributes;
  attributes.Set("direction", std::string("forward"));
  if (forward.op != backward.op || !forward.attributes.KnownEqual(attributes))
    return "the two directions have different cells";
  if (forward.optional_input(kLengthsInput) != backward.optional_input(kLengthsInput))
    return "the two directions have different lengths";
  return Needs(forward, backward) || Needs(backward, forward) ? "one direction reads the other"
                                                              : nullptr;
}

template <typename T>
void Repeat(Attributes& attributes, std::string_view name) {
  if (!attributes.Has(name)) return;
  std::vector<T> twice = attributes.Get<std::vector<T>>(name);
  twice.insert(twice.end(), attributes.Get<std::vector<T>>(name).begin(),
               attributes.Get<std::vector<T>>(name).end());
  attributes.Set(name, twice);
}

void Join(Builder& b, const Node& forward, const Node& backward) {
  Values inputs;
  for (size_t i = 0; i < std::max(forward.inputs().size(), backward.inputs().size()); ++i) {
    Values pair = {forward.optional_input(i), backward.optional_input(i)};
    Value* given = pair[0] != nullptr ? pair[0] : pair[1];
    if (given == nullptr || i == 0 || i == kLengthsInput) {
      inputs.push_back(given);
      continue;
    }
    std::ranges::replace(pair, nullptr, b.Expand(b.Scalar(given->dtype(), 0), b.ShapeOf(given)));
    inputs.push_back(b.Concat(pair));
  }
  Attributes attributes = forward.attributes;
  attributes.Set("direction", std::string("bidirectional"));
  Repeat<std::string>(attributes, "activations");
  Repeat<float>(attributes, "activation_alpha");
  Repeat<float>(attributes, "activation_beta");
  const Values both = b.MultiOp(forward.op, inputs, attributes, forward.output_count());
  for (const Node* half : {&forward, &backward}) {
    Value* direction = b.Scalar(DType::kInt64, half == &backward);
    for (Value* output : half->outputs()) {
      // BuildRecurrent() squeezes the direction's axis out of each result.
      for (const Use& use : std::vector(output->uses())) {
        const int64_t axis = output->index() == 0 ? 1 : 0;
        Value* own = b.Gather(both[output->index()], direction, axis);
        if (use.node->op == "Squeeze" && ConstantInts(use.node->optional_input(1)) == Ints{axis}) {
          own->name = use.node->output()->name;
          use.node->output()->ReplaceUsesWith(b.Refine(own, use.node->output()->type.shape));
        } else {
          use.node->SetInput(use.index, b.Unsqueeze(own, {axis}));
        }
      }
    }
  }
}

}  // namespace

bool JoinDirections(Graph& graph, const Log& log) {
  if (std::ranges::none_of(graph.nodes(), [](const Node& node) { return Runs(node, "reverse"); }))
    return false;
  // A backward layer's steps are reversed to the order that it took them, and often back again.
  RewriteNodes(graph, [](Builder& b, Node& node) { return OneOrNone(CancelReversals(b, node)); });
  EraseUnusedNodes(graph);
  // Each direction may have its own copy of the input and the lengths.
  MergeDuplicates(graph);
  Builder builder(graph);
  NodeSet joined;
  for (Node& forward : graph.nodes()) {
    if (!Runs(forward, "forward")) continue;
    for (const Use& use : std::vector(forward.input(0)->uses())) {
      Node& backward = *use.node;
      if (use.index != 0 || joined.contains(&backward) || !Runs(backward, "reverse")) continue;
      if (const char* obstacle = ObstacleToJoining(forward, backward)) {
        log.Detail("join-directions: ", forward.name, " is not joined with ", backward.name, ": ",
                   obstacle);
        continue;
      }
      builder.SetOrigin(forward.name);
      Join(builder, forward, backward);
      joined.insert(&backward);
      break;
    }
  }
  if (!joined.empty()) graph.KeepOnly(Upstream(Producers(graph.outputs()), Edges::kData));
  return true;
}

}  // namespace tf2onnx
