#include "emitter/graphdef_writer.h"

#include <algorithm>
#include <limits>
#include <set>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "emitter/name_pool.h"
#include "emitter/repeated_value.h"
#include "ir/match.h"
#include "loader/tensor_proto.h"
#include "normalize/flow_ops.h"
#include "normalize/freeze_tables.h"
#include "normalize/scopes.h"
#include "tf_graph.pb.h"

namespace tf2onnx {
namespace {

void Write(const Shape& shape, tf::TensorShapeProto& proto) {
  proto.set_unknown_rank(!shape);
  for (const Dim& dim : shape.value_or(Dims{}))
    proto.add_dim()->set_size(dim.is_static() ? dim.value() : -1);
}

tf::DataType Known(DType dtype) {
  if (dtype == DType::kUnknown) FailUnsupported("it has an element type that we don't know");
  return ToProto(dtype);
}

void Write(const Tensor& tensor, tf::TensorProto& proto) {
  proto.set_dtype(Known(tensor.dtype()));
  Write(tensor.type().shape, *proto.mutable_tensor_shape());
  if (tensor.splat_element() != nullptr && !tensor.is_small()) {
    WriteRepeatedValue(*tensor.splat_element(), proto);
    return;
  }
  if (tensor.byte_size() > std::numeric_limits<int32_t>::max())
    FailUnsupported("it is larger than 2 GiB");
  if (tensor.dtype() == DType::kString) {
    proto.mutable_string_val()->Add(tensor.strings().begin(), tensor.strings().end());
    return;
  }
  const Bytes bytes = tensor.Read();
  proto.set_tensor_content(absl::MakeCordFromExternal(bytes.view(), [bytes] {}));
}

void Write(const Attributes& attributes,
           google::protobuf::RepeatedPtrField<tf::AttrEntry>& entries);

void Write(const FunctionRef& function, tf::NameAttrList& proto) {
  proto.set_name(function.name);
  if (function.attributes) Write(*function.attributes, *proto.mutable_attr());
}

struct AttrWriter {
  tf::AttrValue& proto;

  void operator()(int64_t value) const { proto.set_i(value); }
  void operator()(float value) const { proto.set_f(value); }
  void operator()(bool value) const { proto.set_b(value); }
  void operator()(const std::string& value) const { proto.set_s(value); }
  void operator()(DType dtype) const { proto.set_type(Known(dtype)); }
  void operator()(const Shape& shape) const { Write(shape, *proto.mutable_shape()); }
  void operator()(const Tensor& tensor) const { Write(tensor, *proto.mutable_tensor()); }
  void operator()(const FunctionRef& function) const { Write(function, *proto.mutable_func()); }
  void operator()(const Region& /*region*/) const { FailInternal("a GraphDef has no regions"); }

  template <typename T>
  void operator()(const std::vector<T>& items) const {
    tf::AttrValue::ListValue& list = *proto.mutable_list();
    for (const T& item : items) {
      if constexpr (std::is_same_v<T, int64_t>) list.add_i(item);
      if constexpr (std::is_same_v<T, float>) list.add_f(item);
      if constexpr (std::is_same_v<T, std::string>) list.add_s(item);
      if constexpr (std::is_same_v<T, DType>) list.add_type(Known(item));
      if constexpr (std::is_same_v<T, Shape>) Write(item, *list.add_shape());
      if constexpr (std::is_same_v<T, FunctionRef>) Write(item, *list.add_func());
    }
  }
};

// Shape hints are left out: they are wrong once an input has another shape.
void Write(const Attributes& attributes,
           google::protobuf::RepeatedPtrField<tf::AttrEntry>& entries) {
  for (const auto& [name, value] : attributes) {
    if (name.starts_with('_')) continue;
    tf::AttrEntry& entry = *entries.Add();
    entry.set_key(name);
    std::visit(AttrWriter{*entry.mutable_value()}, value);
  }
}

std::string ValidNodeName(std::string_view wanted) {
  std::string name(absl::StripSuffix(wanted, ":0"));
  std::ranges::replace_if(
      name, [](char c) { return !absl::ascii_isalnum(c) && !absl::StrContains("_./-", c); }, '_');
  return !name.empty() && absl::ascii_isalnum(name[0]) ? name : "n" + name;
}

class GraphDefBuilder {
 public:
  GraphDefBuilder(const SourceModel& model, const Interface& interface)
      : model_(model),
        interface_(interface),
        nodes_(interface.NeededNodes(Edges::kDataAndControl)),
        scopes_(nodes_, interface.Cut()) {}

  WrittenGraphDef Build(const std::vector<Shape>& input_shapes) {
    WrittenGraphDef written;
    for (size_t i = 0; i < interface_.inputs.size(); ++i) {
      const Port& port = interface_.inputs[i];
      const std::string name = pool_.Take(ValidNodeName(port.onnx_name));
      AddNode(name, "Placeholder", {{"dtype", port.value->dtype()}, {"shape", input_shapes[i]}});
      written.inputs.push_back(placeholders_[port.value] = name + ":0");
    }
    // The outputs choose their names before any other node can take them.
    std::vector<std::pair<std::string, const Value*>> aliases;
    for (const Port& port : interface_.outputs) {
      const Node* producer = port.value->producer();
      if (!placeholders_.contains(port.value) && !names_.contains(producer) &&
          !pool_.Has(producer->name)) {
        if (port.onnx_name == absl::StrCat(producer->name, ":", port.value->index()))
          names_[producer] = pool_.Take(producer->name);
      }
      const bool is_named = placeholders_.contains(port.value) || names_.contains(producer);
      if (is_named && TensorName(port.value) == port.onnx_name) {
        written.outputs.push_back(port.onnx_name);
      } else {
        written.outputs.push_back(
            aliases.emplace_back(pool_.Take(ValidNodeName(port.onnx_name)), port.value).first +
            ":0");
      }
    }
    for (const Node* node : nodes_) {
      if (!names_.contains(node)) names_[node] = pool_.Take(ValidNodeName(node->name));
    }
    for (const Node* node : nodes_) CopyNode(*node);
    for (const auto& [name, value] : aliases)
      AddNode(name, "Identity", {{"T", value->dtype()}}).add_input(TensorName(value));
    CopyFunctions();
    proto.mutable_versions()->set_producer(model_.functions->graph_version());
    written.node_count = proto.node_size();
    return written;
  }

  tf::GraphDef proto;

 private:
  std::string TensorName(const Value* value) const {
    const auto placeholder = placeholders_.find(value);
    if (placeholder != placeholders_.end()) return placeholder->second;
    return absl::StrCat(names_.at(value->producer()), ":", value->index());
  }

  tf::NodeDef& AddNode(const std::string& name, std::string_view op, const Attributes& attributes) {
    tf::NodeDef& node = *proto.add_node();
    node.set_name(name);
    node.set_op(op);
    try {
      Write(attributes, *node.mutable_attr());
    } catch (const Error& error) {
      Fail(error.kind(), "the node ", name, " can't be written to a GraphDef: ", error.what());
    }
    return node;
  }

  // Freezing adds constants at the top level, and TensorFlow wants them entered into each loop.
  std::string Entered(const std::string& tensor, DType dtype, const Scope* from, const Scope* to,
                      const std::string& after = "") {
    const Scope* loop = LoopAround(to);
    if (loop == nullptr || Encloses(loop, from)) return tensor;
    const std::string outside = Entered(tensor, dtype, from, loop->parent, after);
    tf::NodeDef& enter =
        AddNode(pool_.Take(ValidNodeName(loop->frame + "/Enter")), "Enter",
                {{"T", dtype}, {"frame_name", loop->frame}, {"is_constant", true}});
    enter.add_input(outside);
    if (outside == tensor && !after.empty()) enter.add_input(after);
    return enter.name();
  }

  std::string InputName(const Node& user, const Value* input) {
    const Scope* own = scopes_.Of(&user);
    if (IsEnter(user) && own != nullptr) own = own->parent;
    return Entered(TensorName(input), input->dtype(), scopes_.Of(input), own);
  }

  // A table of its own, which the graph fills before it looks anything up.
  void AddLookup(const Node& lookup) {
    const std::string& name = names_.at(&lookup);
    const Value* values = lookup.input(1);
    const Attributes types = {{"Tin", lookup.input(0)->dtype()}, {"Tout", values->dtype()}};
    const std::string table = pool_.Take(name + "/table");
    Attributes settings = {{"key_dtype", lookup.input(0)->dtype()},
                           {"value_dtype", values->dtype()},
                           {"shared_name", table}};
    if (values->has_rank() && values->rank() > 1)
      settings.Set("value_shape", Shape(Dims{values->dim(1)}));
    AddNode(table, lookup.attributes.Get<std::string>("table"), settings);
    tf::NodeDef& fill = AddNode(pool_.Take(name + "/fill"), "LookupTableImportV2", types);
    for (const std::string& input : {table, TensorName(lookup.input(0)), TensorName(values)}) {
      fill.add_input(input);
    }
    const std::string filled = "^" + fill.name();
    const std::string handle =
        Entered(table, DType::kResource, nullptr, scopes_.Of(&lookup), filled);
    tf::NodeDef& find = AddNode(name, "LookupTableFindV2", types);
    find.add_input(handle);
    for (const int64_t i : {2, 3}) find.add_input(InputName(lookup, lookup.input(i)));
    if (handle == table) find.add_input(filled);
  }

  void CopyNode(const Node& node) {
    if (node.op == kFrozenLookup) {
      AddLookup(node);
      return;
    }
    // With the variables gone, nothing is a reference.
    const bool takes_reference = IsOneOf(node.op, {"RefSwitch", "RefEnter", "RefMerge", "RefExit",
                                                   "RefIdentity", "RefNextIteration"});
    tf::NodeDef& copy =
        AddNode(names_.at(&node), takes_reference ? absl::StripPrefix(node.op, "Ref") : node.op,
                node.attributes);
    for (const Value* input : node.inputs())
      copy.add_input(absl::StripSuffix(InputName(node, input), ":0"));
    std::set<std::string> before;
    for (const Node* control : node.control_inputs) before.insert("^" + names_.at(control));
    copy.mutable_input()->Add(before.begin(), before.end());
  }

  void CopyFunctions() {
    std::vector<const tf::NodeDef*> pending;
    for (const tf::NodeDef& node : proto.node()) pending.push_back(&node);
    std::set<std::string> copied;
    const auto copy = [&](const std::string& name) {
      if (!model_.functions->Has(name) || !copied.insert(name).second) return;
      const tf::FunctionDef& function = model_.functions->Definition(name);
      *proto.mutable_library()->add_function() = function;
      for (const tf::NodeDef& node : function.node_def()) pending.push_back(&node);
    };
    while (!pending.empty()) {
      const tf::NodeDef& node = *pending.back();
      pending.pop_back();
      copy(node.op());
      for (const tf::AttrEntry& attr : node.attr()) {
        copy(attr.value().func().name());
        for (const tf::NameAttrList& function : attr.value().list().func()) copy(function.name());
      }
    }
  }

  const SourceModel& model_;
  const Interface& interface_;
  std::vector<Node*> nodes_;
  Scopes scopes_;
  NamePool pool_;
  absl::flat_hash_map<const Node*, std::string> names_;
  absl::flat_hash_map<const Value*, std::string> placeholders_;
};

}  // namespace

WrittenGraphDef WriteGraphDef(const SourceModel& model, const Interface& interface,
                              const std::vector<Shape>& input_shapes, AtomicFile& file) {
  GraphDefBuilder builder(model, interface);
  WrittenGraphDef written = builder.Build(input_shapes);
  written.byte_count = static_cast<int64_t>(builder.proto.ByteSizeLong());
  if (written.byte_count > std::numeric_limits<int32_t>::max()) {
    FailUnsupported("the frozen graph would take ", written.byte_count,
                    " bytes, and a GraphDef holds 2 GiB");
  }
  const absl::Cord bytes = builder.proto.SerializeAsCord();
  for (const std::string_view chunk : bytes.Chunks()) file.Write(chunk);
  return written;
}

}  // namespace tf2onnx
