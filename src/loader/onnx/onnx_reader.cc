#include "loader/onnx/onnx_reader.h"

#include <algorithm>
#include <climits>

#include "absl/container/flat_hash_map.h"
#include "base/limits.h"
#include "ir/interface.h"
#include "ir/regions.h"
#include "loader/defects.h"
#include "loader/onnx/microsoft_schemas.h"
#include "loader/onnx/onnx_functions.h"
#include "loader/onnx/onnx_model.h"
#include "loader/onnx/onnx_schemas.h"
#include "onnx/defs/schema.h"

namespace tf2onnx {
namespace {

using onnx::AttributeProto;
using NodeProtos = google::protobuf::RepeatedPtrField<onnx::NodeProto>;
using AttributeProtos = std::map<std::string, const AttributeProto*>;

bool IsDefaultDomain(const std::string& domain) { return domain.empty() || domain == "ai.onnx"; }

[[noreturn]] void RefuseDomain(const std::string& domain) {
  if (domain == "com.microsoft.nchwc") {
    FailUnsupported(
        "ONNX Runtime laid it out for one processor; export the model from before that "
        "optimization, or save it at the level ORT_ENABLE_EXTENDED");
  }
  FailUnsupported("only ONNX's own domain and part of com.microsoft are supported");
}

// The names of one graph, or of one call of a function.
struct Scope {
  Graph& graph;
  int opset;
  std::string prefix;
  AttributeProtos arguments;
  Scope* outer = nullptr;
  // An input of a function that the call leaves out is null.
  absl::flat_hash_map<std::string, Value*> values;
  // For a region: the node that it belongs to, and its input for each value from outside.
  Node* owner = nullptr;
  absl::flat_hash_map<Value*, Value*> captures;

  void Define(const std::string& name, Value* value) {
    if (name.empty()) return;
    if (!values.emplace(name, value).second) FailInvalid("two values are called ", prefix, name);
    if (value != nullptr && value->name.empty()) value->name = prefix + name;
  }

  Value* Find(const std::string& name) {
    if (name.empty()) return nullptr;
    if (const auto found = values.find(name); found != values.end()) return found->second;
    if (outer == nullptr) FailInvalid("nothing makes the value ", prefix, name);
    Value* outside = outer->Find(name);
    if (outside == nullptr) return nullptr;
    Value*& capture = captures[outside];
    if (capture == nullptr) {
      capture = graph.AddCapture(outside->name, outside->type);
      owner->AddInput(outside);
    }
    return capture;
  }

  Value* Require(const std::string& name) {
    Value* value = Find(name);
    if (value == nullptr) FailInvalid("the output '", prefix, name, "' has no value");
    return value;
  }

  Node& Add(const std::string& op, const std::string& name) const {
    Node& node = *graph.AddNode(op, prefix + name, {});
    node.attributes = {{kSourceOpset, int64_t{opset}}};
    return node;
  }
};

void Declare(const onnx::TypeProto& declared, Node& placeholder) {
  if (!declared.has_tensor_type()) FailUnsupported("only tensors are supported, not containers");
  Type& type = placeholder.output()->type;
  type.dtype = ElementTypeOf(declared.tensor_type().elem_type());
  if (!declared.tensor_type().has_shape()) return;
  if (declared.tensor_type().shape().dim_size() > kMaxRank) FailInvalid("its rank is too high");
  Dims dims;
  std::vector<std::string> names;
  for (const auto& size : declared.tensor_type().shape().dim()) {
    if (size.dim_value() > kLargestSize) FailInvalid("it has a size of ", size.dim_value());
    dims.push_back(size.has_dim_value() && size.dim_value() >= 0 ? size.dim_value() : Dim());
    names.push_back(size.dim_param());
  }
  type.shape = dims;
  placeholder.attributes.Set(kSizeNames, names);
}

std::string NameOf(const onnx::NodeProto& node) {
  if (!node.name().empty()) return node.name();
  const auto named = std::ranges::find_if_not(node.output(), &std::string::empty);
  return named != node.output().end() ? *named : node.op_type();
}

// With references to the attributes of the call around it followed.
AttributeProtos AttributesOf(const onnx::NodeProto& node, const Scope& scope) {
  AttributeProtos attributes;
  for (const AttributeProto& attribute : node.attribute()) {
    if (attribute.ref_attr_name().empty()) {
      attributes[attribute.name()] = &attribute;
    } else if (scope.arguments.contains(attribute.ref_attr_name())) {
      attributes[attribute.name()] = scope.arguments.at(attribute.ref_attr_name());
      if (attribute.type() == AttributeProto::GRAPH || attributes[attribute.name()]->has_g())
        FailUnsupported("a graph that is passed to a function is not supported");
    }
  }
  return attributes;
}

class Reader {
 public:
  Reader(OnnxTensors& tensors, OnnxFunctions functions)
      : tensors_(tensors), functions_(std::move(functions)) {}

  // With `placeholders`, the inputs are such nodes.
  void ReadGraph(const onnx::GraphProto& proto, Scope& scope, Values* placeholders) {
    for (const onnx::TensorProto& weight : proto.initializer()) {
      Node& node = scope.Add("Constant", weight.name());
      scope.Define(weight.name(), node.AddOutput({}));
      RecordingDefect(node, [&] {
        node.attributes.Set("value", tensors_.Read(weight));
        node.output()->type = node.output()->constant()->type();
      });
    }
    for (const onnx::SparseTensorProto& weight : proto.sparse_initializer()) {
      Node& node = scope.Add("Constant", weight.values().name());
      scope.Define(weight.values().name(), node.AddOutput({}));
      node.defect = Error(ErrorKind::kUnsupported, "sparse weights are not supported");
    }
    for (const onnx::ValueInfoProto& input : proto.input()) {
      // Older files list their weights as inputs too.
      const auto known = scope.values.find(input.name());
      if (known != scope.values.end() && known->second->producer() != nullptr &&
          known->second->producer()->op == "Constant") {
        continue;
      }
      if (placeholders == nullptr) {
        scope.Define(input.name(), scope.graph.AddInput("", {}));
        continue;
      }
      if (input.name().empty()) FailInvalid("an input has no name");
      Node& node = scope.Add("Placeholder", input.name());
      scope.Define(input.name(), placeholders->emplace_back(node.AddOutput({})));
      RecordingDefect(node, [&] { Declare(input.type(), node); });
    }
    ReadNodes(proto.node(), scope);
    for (const onnx::ValueInfoProto& output : proto.output())
      scope.graph.AddOutput(output.name(), scope.Require(output.name()));
  }

  // Returns the function's results.
  Values Inline(const onnx::FunctionProto& function, const Values& inputs, Scope scope) {
    if (std::ssize(inputs) > function.input_size()) FailInvalid("it has too many inputs");
    for (const AttributeProto& fallback : function.attribute_proto())
      scope.arguments.emplace(fallback.name(), &fallback);
    for (int i = 0; i < function.input_size(); ++i)
      scope.Define(function.input(i), i < std::ssize(inputs) ? inputs[i] : nullptr);
    ReadNodes(function.node(), scope);
    Values results;
    for (const std::string& name : function.output())
      results.push_back(scope.values.contains(name) ? scope.values.at(name) : nullptr);
    return results;
  }

 private:
  // All values are named before any is looked up, as not every file is sorted.
  void ReadNodes(const NodeProtos& protos, Scope& scope) {
    std::vector<std::vector<Node*>> added;
    for (const onnx::NodeProto& proto : protos) {
      std::vector<Node*>& nodes = added.emplace_back();
      const bool is_call = functions_.CalledBy(proto) != nullptr;
      const std::string domain = IsDefaultDomain(proto.domain()) ? "" : proto.domain() + ".";
      if (!is_call) nodes.push_back(&scope.Add(domain + proto.op_type(), NameOf(proto)));
      for (const std::string& output : proto.output()) {
        if (is_call) nodes.push_back(&scope.Add("Identity", NameOf(proto)));
        scope.Define(output, nodes.back()->AddOutput({}));
      }
    }
    for (int i = 0; i < protos.size(); ++i) {
      if (added[i].empty()) continue;
      Node& first = *added[i][0];
      RecordingDefect(first, [&] { Connect(protos[i], added[i], scope); });
      for (Node* node : added[i]) node->defect = first.defect;
    }
  }

  void Connect(const onnx::NodeProto& proto, const std::vector<Node*>& nodes, Scope& scope) {
    Values inputs;
    for (const std::string& name : proto.input()) inputs.push_back(scope.Find(name));
    while (!inputs.empty() && inputs.back() == nullptr) inputs.pop_back();
    const onnx::FunctionProto* function = functions_.CalledBy(proto);
    if (function == nullptr) {
      nodes[0]->SetInputs(inputs);
      ReadAttributes(proto, *nodes[0], scope);
      return;
    }
    const int opset = DefaultOpsetOf(function->opset_import()).value_or(scope.opset);
    const Values results = Inline(
        *function, inputs, {scope.graph, opset, nodes[0]->name + "/", AttributesOf(proto, scope)});
    for (size_t i = 0; i < nodes.size(); ++i) {
      if (i >= results.size() || results[i] == nullptr) FailInvalid("its function lacks an output");
      nodes[i]->AddInput(results[i]);
    }
  }

  void ReadAttributes(const onnx::NodeProto& proto, Node& node, Scope& scope) {
    const bool is_microsofts = FindMicrosoftSchema(node.op) != nullptr;
    if (!is_microsofts && !IsDefaultDomain(proto.domain())) RefuseDomain(proto.domain());
    const onnx::OpSchema& schema = SchemaOf(node.op, scope.opset);
    AttributeProtos attributes = AttributesOf(proto, scope);
    for (const auto& [name, declared] : schema.attributes()) {
      if (declared.default_value.has_type()) attributes.emplace(name, &declared.default_value);
    }
    for (const auto& [name, attribute] : attributes) {
      if (name.starts_with('_')) continue;
      const auto declared = schema.attributes().find(name);
      if (declared == schema.attributes().end()) {
        // ONNX Runtime adds attributes without a new version of its domain.
        if (is_microsofts) FailUnsupported("its attribute '", name, "' is not supported");
        FailInvalid("it has no attribute '", name, "'");
      }
      if (declared->second.type != attribute->type())
        FailInvalid("the attribute '", name, "' has the wrong type");
      node.attributes.Set(name, ReadAttribute(*attribute, node, scope));
    }
  }

  Attribute ReadAttribute(const AttributeProto& proto, Node& node, Scope& scope) {
    if (proto.type() != AttributeProto::GRAPH) return ReadPlainAttribute(proto, tensors_);
    Region region = {std::make_shared<Graph>(Dialect::kOnnx),
                     static_cast<int>(RegionsOf(node).size())};
    // Set first, so that the node's inputs fit the captures even if reading fails.
    node.attributes.Set(proto.name(), region);
    Scope inner = {*region.graph, scope.opset, scope.prefix, scope.arguments, &scope};
    inner.owner = &node;
    ReadGraph(proto.g(), inner, nullptr);
    return region;
  }

  OnnxTensors& tensors_;
  OnnxFunctions functions_;
};

}  // namespace

Attribute ReadPlainAttribute(const AttributeProto& proto, OnnxTensors& tensors) {
  // clang-format off
  switch (proto.type()) {
    case AttributeProto::INT: return proto.i();
    case AttributeProto::FLOAT: return proto.f();
    case AttributeProto::STRING: return proto.s();
    case AttributeProto::TENSOR: return tensors.Read(proto.t());
    case AttributeProto::INTS: return Ints(proto.ints().begin(), proto.ints().end());
    case AttributeProto::FLOATS: return std::vector(proto.floats().begin(), proto.floats().end());
    case AttributeProto::STRINGS: return std::vector(proto.strings().begin(), proto.strings().end());
    // Only Optional has one, for an empty result, which needs no type.
    case AttributeProto::TYPE_PROTO: return std::string();
    default: FailUnsupported("the kind of its attribute '", proto.name(), "' is not supported");
  }
  // clang-format on
}

std::optional<int> DefaultOpsetOf(
    const google::protobuf::RepeatedPtrField<onnx::OperatorSetIdProto>& imports) {
  for (const onnx::OperatorSetIdProto& import : imports) {
    if (IsDefaultDomain(import.domain())) return std::clamp<int64_t>(import.version(), -1, INT_MAX);
  }
  return std::nullopt;
}

std::unique_ptr<Graph> ReadMainGraph(const onnx::ModelProto& model, OnnxTensors& tensors,
                                     Values& inputs) {
  auto graph = std::make_unique<Graph>(Dialect::kOnnx);
  Scope scope = {*graph, DefaultOpsetOf(model.opset_import()).value_or(0)};
  Reader(tensors, OnnxFunctions(model)).ReadGraph(model.graph(), scope, &inputs);
  return graph;
}

std::unique_ptr<Graph> ReadFunction(const onnx::FunctionProto& function,
                                    const onnx::NodeProto& call, int opset, OnnxTensors& tensors) {
  auto graph = std::make_unique<Graph>(Dialect::kOnnx);
  Values inputs;
  for (const std::string& name : call.input())
    inputs.push_back(name.empty() ? nullptr : graph->AddInput("", {}));
  Scope scope = {*graph, opset};
  scope.arguments = AttributesOf(call, scope);
  for (Value* result : Reader(tensors, {}).Inline(function, inputs, scope))
    graph->AddOutput("", result);
  return graph;
}

}  // namespace tf2onnx
