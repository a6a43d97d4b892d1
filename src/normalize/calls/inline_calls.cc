#include "normalize/calls/inline_calls.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "base/limits.h"
#include "ir/match.h"
#include "normalize/calls/inlining_costs.h"
#include "normalize/control_flow/flatten_control_flow.h"
#include "tf_ops/flow_ops.h"
#include "tf_ops/graph_edits.h"

namespace tf2onnx {
namespace {

constexpr const char* kOutermostCall = "_outermost_call";

// The calls that lead to a node.
struct CallStack {
  std::string function;
  std::shared_ptr<const CallStack> caller;
  int depth;
};

Value* AddIdentity(Graph& graph, const Node& origin, Value* input, DType dtype) {
  Value* identity = AddTypedOp(graph, "Identity", origin.name, {input}, dtype);
  identity->producer()->control_inputs = origin.control_inputs;
  return identity;
}

// Sets a type that was unknown, as a While does not declare what its condition returns.
void Retype(Value& value, DType dtype) {
  value.type.dtype = dtype;
  for (const Use& use : value.uses()) {
    if (use.node->op == "ToBool") use.node->attributes.Set("T", dtype);
  }
}

// Routes many control inputs through one NoOp. They are copied to every node that starts the body,
// which would otherwise take quadratic space.
void BundleControlInputs(Graph& graph, Node& node) {
  constexpr size_t kMostCopied = 16;
  if (node.control_inputs.size() <= kMostCopied) return;
  Node* bundle = graph.AddNode("NoOp", node.name + "/before", {});
  bundle->control_inputs = std::exchange(node.control_inputs, {bundle});
}

// Moves the node's users to `results`. The node stays as a NoOp that runs after them, so that
// control edges from it keep their meaning.
void ForwardOutputs(Graph& graph, Node& node, const Values& results) {
  BundleControlInputs(graph, node);
  const auto* shapes = node.attributes.GetIf<std::vector<Shape>>("_output_shapes");
  std::vector<Node*> forwarders;
  for (Value* output : node.outputs()) {
    Value* result = results.at(output->index());
    if (result->dtype() == DType::kUnknown) result->type.dtype = output->dtype();
    if (output->dtype() == DType::kUnknown) Retype(*output, result->dtype());
    Value* forwarded = AddIdentity(graph, node, result, output->dtype());
    if (shapes != nullptr && std::ssize(*shapes) == node.output_count()) {
      forwarded->producer()->attributes.Set("_output_shapes",
                                            std::vector<Shape>{(*shapes)[output->index()]});
    }
    if (node.op == "IdentityN") forwarded->producer()->attributes.Set(kPartOfIdentityN, true);
    Supersede(output, forwarded);
    forwarders.push_back(forwarded->producer());
  }
  TurnIntoNoOp(node);
  node.control_inputs.insert(node.control_inputs.end(), forwarders.begin(), forwarders.end());
}

void CheckSignature(const Node& call, const Graph& body, const std::string& function) {
  const auto fits = [](const Value* a, const Value* b) {
    return a->dtype() == b->dtype() || a->dtype() == DType::kUnknown ||
           b->dtype() == DType::kUnknown || b->dtype() == DType::kResource;
  };
  if (!std::ranges::equal(call.inputs(), body.inputs(), fits) ||
      !std::ranges::equal(body.outputs(), call.outputs(), fits)) {
    FailInvalid("its inputs or outputs don't fit the function '", function, "'");
  }
}

class Inliner {
 public:
  using Observer = std::function<void(const Graph&)>;

  Inliner(Graph& graph, FunctionLibrary& functions, const Observer& observe_body)
      : graph_(graph), functions_(functions), observe_body_(observe_body), costs_(functions) {}

  void Run() {
    costs_.RefuseExcess(graph_);
    // Bodies are appended, so the loop reaches the calls inside them too.
    for (Node& node : graph_.nodes()) {
      if (node.defect) continue;
      try {
        if (const std::optional<FunctionRef> function = Callee(node)) {
          Inline(node, *function);
        } else if (IsFunctionalControlFlow(node.op)) {
          Flatten(node);
        } else if (node.op == "IdentityN") {
          ForwardOutputs(graph_, node, Values(node.inputs()));
        }
      } catch (const Error& error) {
        node.defect = error;
      }
    }
  }

 private:
  std::optional<FunctionRef> Callee(const Node& node) const {
    if (functions_.Has(node.op)) {
      return FunctionRef{node.op, std::make_shared<Attributes>(node.attributes)};
    }
    if (!IsOneOf(node.op, {"PartitionedCall", "StatefulPartitionedCall", "BatchFunction"}))
      return std::nullopt;
    return node.attributes.Get<FunctionRef>("f");
  }

  std::shared_ptr<const CallStack> Enter(const Node& call, const std::string& function) {
    const std::shared_ptr<const CallStack> caller = stacks_[&call];
    for (const CallStack* frame = caller.get(); frame != nullptr; frame = frame->caller.get()) {
      if (frame->function == function || costs_.IsRecursion(caller->function, function))
        FailUnsupported("the function '", function, "' is recursive");
    }
    if (caller) costs_.CountIfUnforeseen(caller->function, call, function);
    const int depth = caller ? caller->depth + 1 : 1;
    if (depth > kDeepestCall) FailUnsupported("calls nest more than ", kDeepestCall, " deep");
    // The estimate is too low where one name stands for a list of tensors, so check the real count.
    if (std::ssize(graph_.nodes()) > kMostNodesAfterInlining) {
      FailUnsupported("inlining gives more than ", kMostNodesAfterInlining, " nodes");
    }
    return std::make_shared<CallStack>(function, caller, depth);
  }

  void Flatten(Node& node) {
    BundleControlInputs(graph_, node);
    const Flattened flat = FlattenControlFlow(graph_, node);
    const std::shared_ptr<const CallStack> stack = stacks_[&node];
    for (const Node* call : flat.calls) stacks_[call] = stack;
    ForwardOutputs(graph_, node, flat.results);
    node.control_inputs.push_back(flat.done);
  }

  void Inline(Node& call, const FunctionRef& function) {
    const std::shared_ptr<const CallStack> stack = Enter(call, function.name);
    const std::unique_ptr<Graph> body = functions_.Instantiate(function, call.name + "/");
    CheckSignature(call, *body, function.name);
    if (observe_body_) observe_body_(*body);

    // The body may start only after the call's control inputs.
    BundleControlInputs(graph_, call);
    for (Node& node : body->nodes()) {
      if (node.attributes.Has("f") || functions_.Has(node.op) || IsFunctionalControlFlow(node.op)) {
        stacks_[&node] = stack;
      }
      if (IsEnter(node)) {  // Each call has loops of its own.
        node.attributes.Set("frame_name",
                            call.name + "/" + node.attributes.Get<std::string>("frame_name"));
      }
      if (node.inputs().empty()) {
        node.control_inputs.insert(node.control_inputs.end(), call.control_inputs.begin(),
                                   call.control_inputs.end());
      }
    }
    for (Value* argument : body->inputs()) {
      Value* given = call.input(argument->index());
      if (!call.control_inputs.empty()) given = AddIdentity(graph_, call, given, given->dtype());
      argument->ReplaceUsesWith(given);
    }
    const Values results = body->outputs();
    body->results().SetInputs({});
    graph_.TakeNodes(*body);
    const std::vector<Node*>& effects = body->results().control_inputs;
    call.control_inputs.insert(call.control_inputs.end(), effects.begin(), effects.end());
    ForwardOutputs(graph_, call, results);
    if (stack->depth == 1) call.attributes.Set(kOutermostCall, true);
  }

  Graph& graph_;
  FunctionLibrary& functions_;
  const Observer& observe_body_;
  InliningCosts costs_;
  absl::flat_hash_map<const Node*, std::shared_ptr<const CallStack>> stacks_;
};

}  // namespace

void InlineCalls(Graph& graph, FunctionLibrary& functions, const Inliner::Observer& observe_body) {
  Inliner(graph, functions, observe_body).Run();
}

std::vector<Node*> CallsAround(Graph& graph, const std::vector<Node*>& nodes) {
  absl::flat_hash_set<std::string_view> scopes;
  for (const Node* node : nodes) {
    const std::string_view name = node->name;
    for (size_t end = name.find('/'); end != std::string_view::npos; end = name.find('/', end + 1))
      scopes.insert(name.substr(0, end));
  }
  std::vector<Node*> calls;
  if (scopes.empty()) return calls;
  for (Node& node : graph.nodes()) {
    if (node.op == "NoOp" && node.attributes.Has(kOutermostCall) && scopes.contains(node.name))
      calls.push_back(&node);
  }
  return calls;
}

}  // namespace tf2onnx
