#include "emitter/tensorflow/variables.h"

#include <map>

#include "base/checksum.h"
#include "emitter/tensorflow/table_writer.h"
#include "emitter/tensorflow/tf_attributes.h"
#include "emitter/tensorflow/tf_names.h"
#include "emitter/wire_format.h"
#include "loader/tensorflow/byte_reader.h"
#include "tf_ops/tensor_proto.h"

namespace tf2onnx {
namespace {

// Adds nodes to a graph, under names that it does not have yet.
class NodeAdder {
 public:
  explicit NodeAdder(tf::GraphDef& graph) : graph_(graph) {
    for (const tf::NodeDef& node : graph.node()) pool_.Take(node.name());
  }

  tf::NodeDef& Add(const std::string& name, std::string_view op,
                   const std::vector<std::string>& inputs, const Attributes& attributes) {
    tf::NodeDef& node = *graph_.add_node();
    node.set_name(pool_.Take(name));
    node.set_op(op);
    node.mutable_input()->Add(inputs.begin(), inputs.end());
    WriteAttributes(name, attributes, *node.mutable_attr());
    return node;
  }

  std::string Strings(const std::string& name, Ints shape, std::vector<std::string> texts) {
    const Tensor value = Tensor::FromStrings(std::move(shape), std::move(texts));
    return Add(name, "Const", {}, {{"dtype", DType::kString}, {"value", value}}).name();
  }

 private:
  tf::GraphDef& graph_;
  TfNamePool pool_;
};

void ListInCollections(const tf::VariableDef& variable, tf::MetaGraphDef& meta_graph) {
  const auto add = [&](const char* collection) {
    (*meta_graph.mutable_collection_def())[collection].mutable_bytes_list()->add_value(
        variable.SerializeAsString());
  };
  add("variables");
  if (variable.trainable()) add("trainable_variables");
}

std::string CheckpointHeader() {
  constexpr int kUnusedField = 1000;
  tf::BundleHeaderProto header;
  header.set_num_shards(1);
  header.mutable_version()->set_producer(1);
  return absl::StrCat(header.SerializeAsString(),
                      FieldHeader(kUnusedField, std::ssize(kCheckpointMark)), kCheckpointMark);
}

}  // namespace

std::vector<StoredVariable> TurnIntoVariables(const std::vector<PendingWeight>& weights,
                                              tf::MetaGraphDef& meta_graph) {
  NodeAdder nodes(*meta_graph.mutable_graph_def());
  std::vector<StoredVariable> variables;
  std::vector<std::string> keys;
  std::vector<DType> dtypes;
  for (const auto& [read, value] : weights) {
    tf::NodeDef& handle = nodes.Add(read->name() + "/variable", "VarHandleOp", {},
                                    {{"dtype", value.dtype()}, {"shape", value.type().shape}});
    WriteAttributes(handle.name(), {{"shared_name", handle.name()}}, *handle.mutable_attr());
    read->set_op("ReadVariableOp");
    read->add_input(handle.name());
    variables.push_back({handle.name(), value});
    keys.push_back(handle.name());
    dtypes.push_back(value.dtype());
  }

  const std::string path = nodes
                               .Add("save/path", "PlaceholderWithDefault",
                                    {nodes.Strings("save/default_path", {}, {"model"})},
                                    {{"dtype", DType::kString}, {"shape", Shape(Dims{})}})
                               .name();
  const Ints count = {std::ssize(keys)};
  const std::vector<std::string> place = {
      path, nodes.Strings("save/keys", count, keys),
      nodes.Strings("save/slices", count, std::vector<std::string>(keys.size()))};
  const tf::NodeDef& restore = nodes.Add("save/restore", "RestoreV2", place, {{"dtypes", dtypes}});
  tf::NodeDef& restore_all = nodes.Add("save/restore_all", "NoOp", {}, {});
  tf::NodeDef& save = nodes.Add("save/save", "SaveV2", place, {{"dtypes", dtypes}});
  for (size_t i = 0; i < keys.size(); ++i) {
    const tf::NodeDef& assign =
        nodes.Add(keys[i] + "/assign", "AssignVariableOp",
                  {keys[i], absl::StrCat(restore.name(), ":", i)}, {{"dtype", dtypes[i]}});
    restore_all.add_input("^" + assign.name());
    save.add_input(weights[i].node->name());
    tf::VariableDef variable;
    variable.set_variable_name(keys[i] + ":0");
    variable.set_initializer_name(assign.name());
    variable.set_snapshot_name(weights[i].node->name() + ":0");
    variable.set_is_resource(true);
    variable.set_trainable(IsFloat(dtypes[i]));
    ListInCollections(variable, meta_graph);
  }

  auto& saver = *meta_graph.mutable_saver_def();
  saver.set_filename_tensor_name(path + ":0");
  saver.set_save_tensor_name(
      nodes.Add("save/saved", "Identity", {path, "^" + save.name()}, {{"T", DType::kString}})
          .name() +
      ":0");
  saver.set_restore_op_name(restore_all.name());
  saver.set_version(tf::MetaGraphDef::SaverDef::V2);
  return variables;
}

void WriteCheckpoint(const std::vector<StoredVariable>& variables, AtomicFile& index,
                     AtomicFile& data, const Log& log) {
  std::vector<FramedWeight> weights;
  int64_t size = 0;
  for (const auto& [key, value] : variables) {
    weights.push_back({"", value});
    size += value.byte_size();
  }
  data.Reserve(size);
  std::map<std::string, std::string> records = {{"", CheckpointHeader()}};
  // The bytes come in pieces that end anywhere.
  auto current = variables.begin();
  int64_t start = 0;
  int64_t done = 0;
  uint32_t checksum = 0;
  StreamWeights(weights, log, [&](std::string_view bytes) {
    data.Write(bytes);
    while (!bytes.empty()) {
      const Tensor& value = current->value;
      const std::string_view part = bytes.substr(0, start + value.byte_size() - done);
      bytes.remove_prefix(part.size());
      checksum = Checksum(part, checksum);
      done += std::ssize(part);
      if (done < start + value.byte_size()) continue;
      tf::BundleEntryProto entry;
      entry.set_dtype(ToProto(value.dtype()));
      WriteShape(value.type().shape, *entry.mutable_shape());
      entry.set_offset(std::exchange(start, done));
      entry.set_size(value.byte_size());
      entry.set_crc32c(Masked(std::exchange(checksum, 0)));
      records[(current++)->key] = entry.SerializeAsString();
    }
  });
  index.Write(TableOf(records));
}

}  // namespace tf2onnx
