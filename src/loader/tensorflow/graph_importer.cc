#include "loader/tensorflow/graph_importer.h"

#include <algorithm>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "loader/defects.h"
#include "tf_ops/attr_proto.h"

namespace tf2onnx {
namespace {

// Up to this GraphDef version, a Placeholder's empty shape meant that the rank is unknown.
constexpr int kLastVersionWithoutScalarPlaceholders = 21;
constexpr int64_t kMostOutputsOfUnknownOp = 1024;

Value* AddOutput(Node& node, DType dtype) {
  Value* value = node.AddOutput({dtype, std::nullopt});
  value->name = absl::StrCat(node.name, ":", value->index());
  return value;
}

}  // namespace

// The nodes of the main graph, or of one function.
class GraphImporter::Body {
 public:
  Body(GraphImporter& importer, const Attributes& caller, std::string scope)
      : importer_(importer),
        reader_(importer.file_, caller, importer.budget_),
        scope_(std::move(scope)) {}

  void AddArgument(const std::string& name, const std::vector<DType>& types) {
    Values& values = arguments_[name];
    for (const DType dtype : types) values.push_back(graph->AddInput(scope_ + name, {dtype, {}}));
  }

  void AddNodes(const google::protobuf::RepeatedPtrField<tf::NodeDef>& protos, bool in_function) {
    std::vector<Node*> nodes;
    entries_.reserve(protos.size());
    for (const tf::NodeDef& proto : protos) nodes.push_back(Declare(proto));
    for (int i = 0; i < protos.size(); ++i) {
      Node& node = *nodes[i];
      for (const std::string& input : protos[i].input()) {
        if (input.starts_with('^')) {
          AddControlInput(node, std::string_view(input).substr(1));
        } else if (in_function) {
          for (Value* value : ResolveInFunction(input)) node.AddInput(value);
        } else {
          node.AddInput(ResolveInGraph(input));
        }
      }
      if (const tf::OpDef* signature = importer_.FindSignature(node.op)) {
        RecordingDefect(node, [&] { CheckInputs(node, *signature); });
      }
    }
  }

  // A control edge from a missing node is ignored.
  void AddControlInput(Node& node, std::string_view name) {
    if (const Entry* entry = Find(name)) node.control_inputs.push_back(entry->node);
  }

  // "argument", "argument:i", "node:output" or "node:output:i".
  Values ResolveInFunction(std::string_view reference) {
    const std::vector<std::string_view> parts = absl::StrSplit(reference, ':');
    size_t index = 0;
    const bool indexed = parts.size() > 1 && absl::SimpleAtoi(parts.back(), &index);
    Values list;
    if (parts.size() == (indexed ? 2 : 1)) {
      if (const auto found = arguments_.find(parts[0]); found != arguments_.end()) {
        list = found->second;
      }
    } else if (Entry* entry = Find(parts[0])) {
      if (!entry->declared) return {UndeclaredOutput(*entry, reference)};
      for (const auto& [name, values] : entry->outputs) {
        if (name != parts[1]) continue;
        if (!indexed) return values;
        if (index < values.size()) return {values[index]};
      }
    }
    if (index >= list.size()) return {Missing(reference)};
    return indexed ? Values{list[index]} : list;
  }

  std::unique_ptr<Graph> graph = std::make_unique<Graph>(Dialect::kTensorFlow);

 private:
  struct Entry {
    Node* node = nullptr;
    bool declared = false;
    std::vector<std::pair<std::string_view, Values>> outputs;
  };

  Entry* Find(std::string_view name) {
    const auto found = entries_.find(name);
    return found != entries_.end() ? &found->second : nullptr;
  }

  Node* Declare(const tf::NodeDef& proto) {
    Node& node = *graph->AddNode(proto.op(), scope_ + proto.name(), {});
    Entry entry{&node, false, {}};
    RecordingDefect(node, [&] { reader_.ReadAll(proto.attr(), node.attributes); });
    if (const tf::OpDef* signature = importer_.FindSignature(node.op)) {
      RecordingDefect(node, [&] {
        reader_.AddDefaults(*signature, node.attributes);
        for (const auto& argument : signature->output_arg()) {
          Values& values = entry.outputs.emplace_back(argument.name(), Values{}).second;
          for (const DType dtype : importer_.DeclaredTypes(argument, node.attributes)) {
            values.push_back(AddOutput(node, dtype));
          }
        }
        entry.declared = true;
        SetSourceShape(node);
      });
    }
    if (!entry.declared && node.output_count() == 0) AddOutput(node, DType::kUnknown);
    const auto [first, is_new] = entries_.emplace(proto.name(), std::move(entry));
    if (!is_new) {
      node.defect = Error(ErrorKind::kInvalidInput, "two nodes have this name");
      first->second.node->defect = node.defect;
    }
    return &node;
  }

  void SetSourceShape(Node& node) const {
    if (node.op == "Const") {
      const Type type = node.attributes.Get<Tensor>("value").type();
      if (type.dtype != node.output()->dtype()) FailInvalid("its value is not of its 'dtype'");
      node.output()->type = type;
    } else if (node.op.starts_with("Placeholder")) {
      Shape shape = node.attributes.Get<Shape>("shape");
      if (node.op == "Placeholder" && shape && shape->empty() &&
          importer_.graph_version() <= kLastVersionWithoutScalarPlaceholders) {
        shape.reset();
      }
      node.attributes.Set("shape", shape);
      node.output()->type.shape = shape;
    }
  }

  // "node" or "node:i".
  Value* ResolveInGraph(std::string_view reference) {
    const size_t colon = reference.rfind(':');
    int64_t index = 0;
    const bool indexed = colon != std::string_view::npos &&
                         absl::SimpleAtoi(reference.substr(colon + 1), &index) && index >= 0;
    const Entry* entry = Find(indexed ? reference.substr(0, colon) : reference);
    if (entry == nullptr) return Missing(reference);
    Node& node = *entry->node;
    if (!indexed) index = 0;
    while (!entry->declared && node.output_count() <= index && index < kMostOutputsOfUnknownOp) {
      AddOutput(node, DType::kUnknown);
    }
    return index < node.output_count() ? node.output(index) : Missing(reference);
  }

  // Without a signature, outputs are numbered in the order they are first used.
  static Value* UndeclaredOutput(Entry& entry, std::string_view reference) {
    for (const auto& [known, values] : entry.outputs) {
      if (known == reference) return values[0];
    }
    Value* output =
        entry.outputs.empty() ? entry.node->output() : AddOutput(*entry.node, DType::kUnknown);
    entry.outputs.emplace_back(reference, Values{output});
    return output;
  }

  Value* Missing(std::string_view reference) {
    Node& node = *graph->AddNode("Missing", absl::StrCat(scope_, reference), {});
    node.defect = Error(ErrorKind::kInvalidInput, "other nodes read it, but the graph lacks it");
    return AddOutput(node, DType::kUnknown);
  }

  GraphImporter& importer_;
  AttrReader reader_;
  std::string scope_;
  absl::flat_hash_map<std::string_view, Entry> entries_;
  absl::flat_hash_map<std::string_view, Values> arguments_;
};

GraphImporter::GraphImporter(std::shared_ptr<const tf::GraphDef> graph_def,
                             std::shared_ptr<const MappedFile> file)
    : graph_def_(std::move(graph_def)), file_(std::move(file)) {
  for (const tf::FunctionDef& function : graph_def_->library().function()) {
    // TensorFlow refuses a function that has an op's name, and our own nodes would call it.
    const std::string& name = function.signature().name();
    if (op_defs_.Find(name) == nullptr) functions_.emplace(name, &function);
  }
}

std::vector<DType> GraphImporter::DeclaredTypes(const tf::OpDef::ArgDef& argument,
                                                const Attributes& attributes) {
  std::vector<DType> types = ArgumentTypes(argument, attributes);
  budget_.SpendOn(argument, std::ssize(types));
  return types;
}

const tf::OpDef* GraphImporter::FindSignature(const std::string& op) {
  const auto function = functions_.find(op);
  return function != functions_.end() ? &function->second->signature() : op_defs_.Find(op);
}

std::unique_ptr<Graph> GraphImporter::ImportGraph() {
  const Attributes no_caller;
  Body body(*this, no_caller, "");
  body.AddNodes(graph_def_->node(), /*in_function=*/false);
  return std::move(body.graph);
}

std::unique_ptr<Graph> GraphImporter::Instantiate(const FunctionRef& function,
                                                  const std::string& scope) {
  if (!Has(function.name)) FailInvalid("the file lacks the function '", function.name, "'");
  const tf::FunctionDef& proto = *functions_.at(function.name);
  Attributes caller = function.attributes ? *function.attributes : Attributes();
  AttrReader(file_, caller, budget_).AddDefaults(proto.signature(), caller);

  Body body(*this, caller, scope);
  for (const auto& argument : proto.signature().input_arg()) {
    body.AddArgument(argument.name(), DeclaredTypes(argument, caller));
  }
  body.AddNodes(proto.node_def(), /*in_function=*/true);

  absl::flat_hash_map<std::string_view, std::string_view> results;
  for (const auto& entry : proto.ret()) results[entry.key()] = entry.value();
  for (const auto& argument : proto.signature().output_arg()) {
    const auto result = results.find(argument.name());
    if (result == results.end()) {
      FailInvalid("the function '", function.name, "' does not return ", argument.name());
    }
    for (Value* value : body.ResolveInFunction(result->second)) {
      body.graph->AddOutput(argument.name(), value);
    }
  }
  for (const auto& entry : proto.control_ret()) {
    body.AddControlInput(body.graph->results(), entry.value());
  }
  return std::move(body.graph);
}

}  // namespace tf2onnx
