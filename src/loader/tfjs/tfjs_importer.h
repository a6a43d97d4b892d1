#pragma once

#include "loader/tensorflow/graph_importer.h"
#include "loader/tfjs/weight_shards.h"

namespace tf2onnx {

// Imports a repaired graph and its functions, with each constant's value from the shards.
class TfjsImporter : public GraphImporter {
 public:
  TfjsImporter(std::shared_ptr<const tf::GraphDef> graph_def, ShardedWeights weights);

  std::unique_ptr<Graph> ImportWithWeights();
  std::unique_ptr<Graph> Instantiate(const FunctionRef& function,
                                     const std::string& scope) override;

 private:
  void FillConstants(Graph& graph, std::string_view scope) const;

  ShardedWeights weights_;
};

}  // namespace tf2onnx
