#include "emitter/tensorflow/graphdef_writer.h"

#include <set>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/strip.h"
#include "base/name_pool.h"
#include "emitter/input_defaults.h"
#include "emitter/tensorflow/tf_attributes.h"
#include "emitter/tensorflow/tf_names.h"
#include "ir/feature_parts.h"
#include "ir/match.h"
#include "tf_graph.pb.h"
#include "tf_ops/flow_ops.h"
#include "tf_ops/op_roles.h"
#include "tf_ops/scopes.h"

namespace tf2onnx {
namespace {

class GraphDefBuilder {
 public:
  GraphDefBuilder(const TensorFlowModel& model, const Interface& interface)
      : model_(model),
        interface_(interface),
        nodes_(interface.NeededNodes(Edges::kDataAndControl)),
        scopes_(nodes_, interface.Cut()) {}

  WrittenGraphDef Build(const std::vector<Shape>& input_shapes) {
    WrittenGraphDef written;
    for (size_t i = 0; i < interface_.inputs.size(); ++i) {
      const Port& port = interface_.inputs[i];
      const std::string name = pool_.Take(ValidNodeName(port.written_name));
      AddPlaceholder(name, port, {port.value->dtype(), input_shapes[i]});
      written.inputs.push_back(placeholders_[port.value] = name + ":0");
    }
    // The outputs choose their names before any other node can take them.
    std::vector<std::pair<std::string, const Value*>> aliases;
    for (const Port& port : interface_.outputs) {
      const Node* producer = port.value->producer();
      if (!placeholders_.contains(port.value) && !names_.contains(producer) &&
          !pool_.Has(producer->name)) {
        if (port.written_name == absl::StrCat(producer->name, ":", port.value->index()))
          names_[producer] = pool_.Take(producer->name);
      }
      const bool is_named = placeholders_.contains(port.value) || names_.contains(producer);
      if (is_named && TensorName(port.value) == port.written_name) {
        written.outputs.push_back(port.written_name);
      } else {
        written.outputs.push_back(
            aliases.emplace_back(pool_.Take(ValidNodeName(port.written_name)), port.value).first +
            ":0");
      }
    }
    for (const Node* node : nodes_) {
      if (!names_.contains(node)) names_[node] = pool_.Take(ValidNodeName(node->name));
    }
    for (const auto& [input, value] : defaults_) {
      input->add_input(pool_.Take(input->name() + "/default"));
      AddNode(input->input(0), "Const", {{"dtype", value.dtype()}, {"value", value}});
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
    WriteAttributes(name, attributes, *node.mutable_attr());
    return node;
  }

  // A feature may be left out, as it may in an Example.
  void AddPlaceholder(const std::string& name, const Port& port, const Type& type) {
    const Attributes declared = {{"dtype", type.dtype}, {"shape", type.shape}};
    const std::optional<Tensor> value =
        FeaturePart::Of(*port.value->producer()) ? DefaultFor(port, type) : std::nullopt;
    tf::NodeDef& node = AddNode(name, value ? "PlaceholderWithDefault" : "Placeholder", declared);
    if (value) defaults_.emplace_back(&node, *value);
  }

  // Passes a tensor through an Enter for each loop between `from` and `to`. Freezing adds constants
  // at the top level, and TensorFlow requires this for those that a loop reads.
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

  // Gives the lookup its own table, which the graph fills before the lookup runs.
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
    // Freezing has removed all references, so the Ref ops become plain ones.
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

  const TensorFlowModel& model_;
  const Interface& interface_;
  std::vector<Node*> nodes_;
  Scopes scopes_;
  NamePool pool_;
  absl::flat_hash_map<const Node*, std::string> names_;
  absl::flat_hash_map<const Value*, std::string> placeholders_;
  std::vector<std::pair<tf::NodeDef*, Tensor>> defaults_;
};

}  // namespace

WrittenGraphDef WriteGraphDef(const TensorFlowModel& model, const Interface& interface,
                              const std::vector<Shape>& input_shapes, AtomicFile& file) {
  GraphDefBuilder builder(model, interface);
  WrittenGraphDef written = builder.Build(input_shapes);
  written.byte_count = WriteMessage(builder.proto, file);
  return written;
}

}  // namespace tf2onnx
