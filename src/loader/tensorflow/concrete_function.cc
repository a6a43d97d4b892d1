#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "base/error.h"
#include "loader/tensorflow/object_graph.h"
#include "loader/tensorflow/traces.h"

namespace tf2onnx {
namespace {

constexpr const char* kScope = "concrete_function";

struct Leaf {
  // The key of the innermost dict or named tuple, if it is directly in one.
  std::string key;
  const tf::StructuredValue::TensorSpec* spec;
};

// In the order of tf.nest.flatten, which is that of the function's arguments.
void Flatten(const tf::StructuredValue& value, const std::string& key, std::vector<Leaf>& leaves) {
  if (value.has_tensor_spec_value()) leaves.push_back({key, &value.tensor_spec_value()});
  for (const auto& item : value.list_value().values()) Flatten(item, "", leaves);
  for (const auto& item : value.tuple_value().values()) Flatten(item, "", leaves);
  for (const auto& pair : value.named_tuple_value().values())
    Flatten(pair.value(), pair.key(), leaves);
  std::vector<const tf::StructuredValue::Pair*> fields;
  for (const auto& pair : value.dict_value().fields()) fields.push_back(&pair);
  std::ranges::sort(fields, {}, [](const auto* pair) { return pair->key(); });
  for (const auto* pair : fields) Flatten(pair->value(), pair->key(), leaves);
}

tf::AttrValue& AddAttr(tf::NodeDef& node, const char* name) {
  tf::AttrEntry& entry = *node.add_attr();
  entry.set_key(name);
  return *entry.mutable_value();
}

class CallBuilder {
 public:
  CallBuilder(tf::MetaGraphDef& meta_graph, const tf::OpDef& function)
      : meta_graph_(meta_graph), function_(function) {
    for (auto& [object, tensor] : CapturesOf(meta_graph)) captured_.try_emplace(object, tensor);
  }

  tf::SignatureDef Build(const tf::SavedConcreteFunction& trace) {
    std::vector<Leaf> inputs;
    std::vector<Leaf> outputs;
    Flatten(trace.canonicalized_input_signature(), "", inputs);
    Flatten(trace.output_signature(), "", outputs);
    if (std::ssize(inputs) + trace.bound_inputs_size() != function_.input_arg_size() ||
        std::ssize(outputs) != function_.output_arg_size()) {
      FailUnsupported(
          "--concrete_function: it takes or gives sparse or ragged tensors, or variables; ",
          "export a signature with plain tensors");
    }
    call_.set_name(kScope);
    call_.set_op("StatefulPartitionedCall");
    for (const Leaf& input : inputs) AddArgument(input);
    for (const int object : trace.bound_inputs()) call_.add_input(TensorFor(object));
    repeats_by_key_.clear();
    for (const Leaf& output : outputs) AddResult(output);

    AddAttr(call_, "f").mutable_func()->set_name(function_.name());
    auto& input_types = *AddAttr(call_, "Tin").mutable_list();
    for (const auto& argument : function_.input_arg()) input_types.add_type(argument.type());
    auto& output_types = *AddAttr(call_, "Tout").mutable_list();
    for (const auto& argument : function_.output_arg()) output_types.add_type(argument.type());
    *meta_graph_.mutable_graph_def()->add_node() = call_;
    return signature_;
  }

 private:
  std::string AddSource(const char* op, const std::string& name, tf::DataType dtype,
                        const tf::TensorShapeProto& shape) {
    tf::NodeDef& node = *meta_graph_.mutable_graph_def()->add_node();
    node.set_name(absl::StrCat(kScope, "_", name));
    node.set_op(op);
    AddAttr(node, "dtype").set_type(dtype);
    *AddAttr(node, "shape").mutable_shape() = shape;
    return node.name();
  }

  void Describe(tf::SignatureDef::Entry& entry, const std::string& wanted, const Leaf& leaf) {
    std::string key = wanted;
    while (!repeats_by_key_.emplace(key, 0).second) {
      key = absl::StrCat(wanted, "_", ++repeats_by_key_[wanted]);
    }
    entry.set_key(key);
    entry.mutable_value()->set_dtype(leaf.spec->dtype());
    *entry.mutable_value()->mutable_tensor_shape() = leaf.spec->shape();
  }

  void AddArgument(const Leaf& leaf) {
    std::string key = leaf.key.empty() ? leaf.spec->name() : leaf.key;
    if (key.empty()) key = function_.input_arg(call_.input_size()).name();
    tf::SignatureDef::Entry& entry = *signature_.add_inputs();
    Describe(entry, key, leaf);
    const std::string node =
        AddSource("Placeholder", entry.key(), leaf.spec->dtype(), leaf.spec->shape());
    entry.mutable_value()->set_name(node + ":0");
    call_.add_input(node);
  }

  void AddResult(const Leaf& leaf) {
    const int index = signature_.outputs_size();
    tf::SignatureDef::Entry& entry = *signature_.add_outputs();
    Describe(entry, leaf.key.empty() ? absl::StrCat("output_", index) : leaf.key, leaf);
    entry.mutable_value()->set_name(absl::StrCat(kScope, ":", index));
  }

  std::string TensorFor(int id) {
    const tf::SavedObjectGraph& objects = meta_graph_.object_graph_def();
    if (id < 0 || id >= objects.nodes_size()) FailInvalid("a function captures an unknown object");
    const tf::SavedObject& object = objects.nodes(id);
    if (object.has_constant()) return object.constant().operation();
    if (object.has_variable()) {
      const auto& variable = object.variable();
      std::string& handle = handles_[id];
      if (handle.empty()) {
        handle = AddSource("VarHandleOp", absl::StrCat(id, "/", variable.name()), variable.dtype(),
                           variable.shape());
      }
      return handle;
    }
    // The object graph does not name a table's node, so look for another call that captures it.
    if (const auto found = captured_.find(id); found != captured_.end()) return found->second;
    FailUnsupported(
        "--concrete_function: it uses a mutable table or another object that no signature uses; "
        "export it as a signature");
  }

  tf::MetaGraphDef& meta_graph_;
  const tf::OpDef& function_;
  tf::NodeDef call_;
  tf::SignatureDef signature_;
  absl::flat_hash_map<std::string, int> repeats_by_key_;
  // By the id of the object.
  absl::flat_hash_map<int, std::string> captured_;
  absl::flat_hash_map<int, std::string> handles_;
};

}  // namespace

void AddCallOfTrace(const Trace& trace, tf::MetaGraphDef& meta_graph) {
  const auto& library = meta_graph.graph_def().library().function();
  const auto function = std::ranges::find_if(library, [&](const tf::FunctionDef& each) {
    return each.signature().name() == trace.body_name;
  });
  if (function == library.end() || trace.concrete == nullptr) {
    FailInvalid("it lacks the body of its function ", trace.Name());
  }
  const tf::SignatureDef signature =
      CallBuilder(meta_graph, function->signature()).Build(*trace.concrete);
  meta_graph.clear_signature_def();
  (*meta_graph.mutable_signature_def())[trace.Name()] = signature;
}

}  // namespace tf2onnx
