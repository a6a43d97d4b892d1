#include "emitter/tensorflow/tensorflow_writer.h"

#include <ranges>

#include "absl/strings/ascii.h"
#include "emitter/tensorflow/tf_attributes.h"
#include "emitter/tensorflow/tf_names.h"
#include "emitter/tensorflow/variables.h"
#include "emitter/tensorflow/weights.h"
#include "emitter/written_files.h"
#include "ir/match.h"
#include "tf_ops/op_defs.h"
#include "tf_ops/target_ops.h"
#include "tf_ops/tensor_proto.h"
#include "tf_saved_model.pb.h"

namespace tf2onnx {
namespace {

using NodeDefs = google::protobuf::RepeatedPtrField<tf::NodeDef>;
using Arguments = google::protobuf::RepeatedPtrField<tf::OpDef::ArgDef>;

// The GraphDef version of TensorFlow 2.6.
constexpr int kGraphVersion = 808;

// Sets the attributes that count a node's inputs or outputs, or repeat their types.
void Describe(const Arguments& arguments, const Values& values, Attributes& attributes) {
  auto next = values.begin();
  for (const tf::OpDef::ArgDef& argument : arguments) {
    const bool is_list = !argument.number_attr().empty() || !argument.type_list_attr().empty();
    const int64_t count = is_list ? std::ssize(values) - (arguments.size() - 1) : 1;
    std::vector<DType> dtypes;
    dtypes.reserve(count);
    for (int64_t i = 0; i < count; ++i) dtypes.push_back((*next++)->dtype());
    if (!argument.type_attr().empty()) attributes.Set(argument.type_attr(), dtypes.at(0));
    if (!argument.number_attr().empty()) attributes.Set(argument.number_attr(), count);
    if (!argument.type_list_attr().empty()) attributes.Set(argument.type_list_attr(), dtypes);
  }
}

class Writer {
 public:
  Writer(tf::GraphDef& proto, bool has_labels) : proto_(proto), has_labels_(has_labels) {}

  ExportedModel WriteMain(const Graph& graph) {
    TfNamePool pool;
    for (const Value* input : graph.inputs()) {
      const std::string name = pool.Take(input->name);
      Add(*proto_.mutable_node(), name, "Placeholder",
          {{"dtype", input->dtype()}, {"shape", input->type.shape}}, {});
      written_.inputs.push_back(name + ":0");
      written_.input_keys.push_back(input->name);
      tensors_[input] = name;
    }
    written_.input_keys = SignatureKeys(written_.input_keys);
    std::vector<std::string> names;
    for (const std::string& name : graph.output_names()) names.push_back(pool.Take(name));
    WriteNodes(graph, pool, *proto_.mutable_node(), /*is_function=*/false);
    for (size_t i = 0; i < names.size(); ++i) {
      const Value* value = graph.outputs()[i];
      Add(*proto_.mutable_node(), names[i], "Identity", {{"T", value->dtype()}}, {})
          .add_input(tensors_.at(value));
      written_.outputs.push_back(names[i] + ":0");
    }
    proto_.mutable_versions()->set_producer(kGraphVersion);
    return written_;
  }

  std::vector<PendingWeight> weights;

 private:
  tf::NodeDef& Add(NodeDefs& nodes, const std::string& name, std::string_view op,
                   const Attributes& attributes, const std::vector<std::string>& labels) {
    tf::NodeDef& node = *nodes.Add();
    node.set_name(name);
    node.set_op(op);
    if ((written_.node_count++ == 0 || !labels.empty()) && has_labels_) {
      tf::AttrEntry& entry = *node.add_attr();
      entry.set_key(kOnnxValuesAttribute);
      entry.mutable_value()->mutable_list()->mutable_s()->Add(labels.begin(), labels.end());
    }
    if (attributes.Has(kKeptAttribute)) {
      tf::AttrEntry& entry = *node.add_attr();
      entry.set_key(kKeptAttribute);
      entry.mutable_value()->set_b(true);
    }
    WriteAttributes(name, attributes, *node.mutable_attr());
    return node;
  }

  // One ONNX node may become several. The last that is no helper, such as a Transpose, gets its
  // name.
  static absl::flat_hash_map<const Node*, std::string> NamesOf(const Graph& graph,
                                                               TfNamePool& pool) {
    absl::flat_hash_map<const Node*, std::string> names;
    for (const bool takes_all : {false, true}) {
      for (const Node& node : std::views::reverse(graph.nodes())) {
        const std::string_view op = EmittedOp(node).value_or("Const");
        if (names.contains(&node)) continue;
        const std::string& name = node.name;
        const bool is_helper = IsOneOf(op, {"BiasAdd", "Const", "Identity", "Transpose"});
        if (!pool.Has(name) && (takes_all || !is_helper)) {
          names[&node] = pool.Take(name);
        } else if (takes_all) {
          names[&node] = pool.Take(absl::StrCat(name, "/", op));
        }
      }
    }
    return names;
  }

  void WriteNodes(const Graph& graph, TfNamePool& pool, NodeDefs& nodes, bool is_function) {
    const auto names = NamesOf(graph, pool);
    for (const Node& node : graph.nodes()) {
      const std::string op(EmittedOp(node).value_or("Const"));
      const std::string& name = names.at(&node);
      const tf::OpDef& definition = *op_defs_.Find(op);
      Attributes attributes = node.attributes;
      for (const auto& [key, value] : node.attributes) {
        if (const auto* region = std::get_if<Region>(&value))
          attributes.Set(key, WriteFunction(*region->graph, key));
      }
      Describe(definition.input_arg(), node.inputs(), attributes);
      Describe(definition.output_arg(), node.outputs(), attributes);
      std::vector<std::string> labels;
      for (const Value* output : node.outputs()) {
        const int64_t index = output->index();
        const bool is_list = definition.output_arg_size() == 1;
        tensors_[output] =
            is_function ? absl::StrCat(name, ":", definition.output_arg(is_list ? 0 : index).name(),
                                       ":", is_list ? index : 0)
            : index == 0 ? name
                         : absl::StrCat(name, ":", index);
        if (is_function || op == "Const") continue;
        labels.push_back(OnnxLabelOf(*output));
        written_.Note(absl::StrCat(name, ":", index), *output);
      }
      if (std::ranges::all_of(labels, &std::string::empty)) labels.clear();
      const Tensor* weight = WeightOf(node);
      if (weight != nullptr) attributes.Erase("value");
      tf::NodeDef& proto = Add(nodes, name, op, attributes, labels);
      if (weight != nullptr) weights.push_back({&proto, *weight});
      for (const Value* input : node.inputs()) proto.add_input(tensors_.at(input));
    }
  }

  FunctionRef WriteFunction(const Graph& graph, const std::string& role) {
    tf::FunctionDef& function = *proto_.mutable_library()->add_function();
    tf::OpDef& signature = *function.mutable_signature();
    signature.set_name(absl::StrCat("onnx_", role, "_", proto_.library().function_size()));
    TfNamePool pool;
    const auto declare = [&](tf::OpDef::ArgDef& argument, const char* stem, const Value* value) {
      argument.set_name(pool.Take(stem));
      argument.set_type(ToProto(value->dtype()));
      return argument.name();
    };
    for (const Value* input : graph.inputs())
      tensors_[input] = declare(*signature.add_input_arg(), "argument", input);
    for (const Value* output : graph.outputs())
      function.add_ret()->set_key(declare(*signature.add_output_arg(), "result", output));
    WriteNodes(graph, pool, *function.mutable_node_def(), /*is_function=*/true);
    for (int i = 0; i < function.ret_size(); ++i)
      function.mutable_ret(i)->set_value(tensors_.at(graph.outputs()[i]));
    return {signature.name(), nullptr};
  }

  tf::GraphDef& proto_;
  bool has_labels_;
  OpDefs op_defs_;
  absl::flat_hash_map<const Value*, std::string> tensors_;
  ExportedModel written_;
};

void AddSignature(const Graph& graph, const ExportedModel& written, tf::MetaGraphDef& meta_graph) {
  meta_graph.mutable_meta_info_def()->add_tags("serve");
  tf::SignatureDef& signature = (*meta_graph.mutable_signature_def())["serving_default"];
  signature.set_method_name("tensorflow/serving/predict");
  const auto describe = [](tf::SignatureDef::Entry& entry, const std::string& key,
                           const std::string& tensor, const Value* value) {
    entry.set_key(key);
    entry.mutable_value()->set_name(tensor);
    entry.mutable_value()->set_dtype(ToProto(value->dtype()));
    WriteShape(value->type.shape, *entry.mutable_value()->mutable_tensor_shape());
  };
  for (const Value* input : graph.inputs())
    describe(*signature.add_inputs(), written.input_keys[input->index()],
             written.inputs[input->index()], input);
  for (size_t i = 0; i < graph.outputs().size(); ++i)
    describe(*signature.add_outputs(), graph.output_names()[i], written.outputs[i],
             graph.outputs()[i]);
}

void WriteWhole(const StreamedMessage& bytes, AtomicFile& file, const Log& log) {
  if (bytes.size() > INT32_MAX) {
    FailUnsupported("the graph would take ", bytes.size(),
                    " bytes, and a GraphDef holds 2 GiB; a SavedModel holds more weights");
  }
  file.Reserve(file.size() + bytes.size());
  bytes.WriteTo([&](std::string_view piece) { file.Write(piece); }, log);
}

ExportedModel WriteAsOneFile(Graph& graph, bool has_labels, AtomicFile& file, const Log& log) {
  MoveWeightsOutOfRegions(graph, /*moves_all=*/false);
  tf::GraphDef graph_def;
  Writer writer(graph_def, has_labels);
  ExportedModel written = writer.WriteMain(graph);
  file.Write(GraphDefMark());
  WriteWhole(BytesOf(graph_def, writer.weights), file, log);
  written.byte_count = file.size();
  return written;
}

}  // namespace

ExportedModel WriteSavedModel(Graph& graph, bool has_variables, SavedModelFolder& folder,
                              const Log& log) {
  // What a protobuf holds, less room for the nodes.
  constexpr int64_t kMostBytesOfConstants = 2'000'000'000;
  has_variables = has_variables || WeightBytesOf(graph) > kMostBytesOfConstants;
  MoveWeightsOutOfRegions(graph, /*moves_all=*/has_variables);
  tf::MetaGraphDef meta_graph;
  Writer writer(*meta_graph.mutable_graph_def(), /*has_labels=*/true);
  ExportedModel written = writer.WriteMain(graph);
  AddSignature(graph, written, meta_graph);
  if (has_variables && !writer.weights.empty()) {
    WriteCheckpoint(TurnIntoVariables(std::exchange(writer.weights, {}), meta_graph),
                    folder.variables_index(), folder.variables_data(), log);
  }
  StreamedMessage meta_graph_bytes;
  meta_graph_bytes.AddField(tf::MetaGraphDef::kGraphDefFieldNumber,
                            BytesOf(*meta_graph.mutable_graph_def(), writer.weights));
  meta_graph.clear_graph_def();
  meta_graph_bytes.Add(meta_graph.SerializeAsString());
  tf::SavedModel model;
  model.set_saved_model_schema_version(1);
  StreamedMessage bytes(model.SerializeAsString());
  bytes.AddField(tf::SavedModel::kMetaGraphsFieldNumber, meta_graph_bytes);
  WriteWhole(bytes, folder.graph(), log);
  written.byte_count = folder.size();
  return written;
}

ExportedModel WriteLabelledGraphDef(Graph& graph, AtomicFile& file, const Log& log) {
  return WriteAsOneFile(graph, /*has_labels=*/true, file, log);
}

ExportedModel WriteUnlabelledGraphDef(Graph& graph, AtomicFile& file) {
  return WriteAsOneFile(graph, /*has_labels=*/false, file, Log());
}

}  // namespace tf2onnx
