#include "loader/tensorflow/meta_graph.h"

#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "loader/model_file.h"
#include "loader/tensorflow/checkpoint_files.h"
#include "loader/tensorflow/graph_importer.h"
#include "loader/tensorflow/signature_defs.h"

namespace tf2onnx {
namespace {

VariableKeys PartitionKeysOf(const tf::MetaGraphDef& meta_graph) {
  VariableKeys keys;
  const auto collection = meta_graph.collection_def().find("variables");
  if (collection == meta_graph.collection_def().end()) return keys;
  for (const std::string& bytes : collection->second.bytes_list().value()) {
    tf::VariableDef variable;
    if (!variable.ParseFromString(bytes) || !variable.has_save_slice_info_def()) continue;
    const auto& part = variable.save_slice_info_def();
    std::vector<std::string> ranges;
    for (int i = 0; i < part.var_offset_size() && i < part.var_shape_size(); ++i) {
      ranges.push_back(absl::StrCat(part.var_offset(i), ",", part.var_shape(i)));
    }
    keys[std::string(absl::StripSuffix(variable.variable_name(), ":0"))] = {
        part.full_name(),
        absl::StrCat(absl::StrJoin(part.full_shape(), " "), " ", absl::StrJoin(ranges, ":"))};
  }
  return keys;
}

}  // namespace

void ImportMetaGraph(const std::shared_ptr<const tf::MetaGraphDef>& meta_graph,
                     const std::shared_ptr<const MappedFile>& file, TensorFlowModel& model) {
  if (meta_graph->graph_def().node().empty()) FailDamaged(*file, "it holds no graph");
  auto importer = std::make_unique<GraphImporter>(
      std::shared_ptr<const tf::GraphDef>(meta_graph, &meta_graph->graph_def()), file);
  for (const tf::OpDef& op_def : meta_graph->meta_info_def().stripped_op_list().op()) {
    importer->op_defs().AddFallback(op_def);
  }
  model.files.insert(model.files.begin(), file->path());
  model.graph = importer->ImportGraph();
  model.functions = std::move(importer);
  model.signatures = BlamingFile(*file, [&] { return SignaturesOf(*meta_graph, file); });
  model.restore_op = absl::StripSuffix(meta_graph->saver_def().restore_op_name(), ":0");
  model.partition_keys = PartitionKeysOf(*meta_graph);
}

void AttachCheckpoint(const std::string& prefix, TensorFlowModel& model) {
  model.checkpoint_prefix = prefix;
  for (const std::string& file : CheckpointFiles(prefix)) model.files.push_back(file);
  model.checkpoint.reset();
  model.checkpoint_problem.reset();
  try {
    model.checkpoint = OpenCheckpoint(prefix);
  } catch (const Error& error) {
    model.checkpoint_problem = error;
  }
}

}  // namespace tf2onnx
