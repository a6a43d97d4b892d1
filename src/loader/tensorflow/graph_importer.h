#pragma once

#include <memory>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "base/mapped_file.h"
#include "loader/tensorflow/function_library.h"
#include "tf_graph.pb.h"
#include "tf_ops/expansion_budget.h"
#include "tf_ops/op_defs.h"

namespace tf2onnx {

// Turns a GraphDef and its functions into IR. An invalid node never stops the import: it gets a
// `defect`, since the outputs may not need it.
class GraphImporter : public FunctionLibrary {
 public:
  GraphImporter(std::shared_ptr<const tf::GraphDef> graph_def,
                std::shared_ptr<const MappedFile> file);

  OpDefs& op_defs() { return op_defs_; }
  std::unique_ptr<Graph> ImportGraph();

  bool Has(const std::string& name) const override { return functions_.contains(name); }
  int graph_version() const override { return graph_def_->versions().producer(); }
  const tf::FunctionDef& Definition(const std::string& name) const override {
    return *functions_.at(name);
  }
  std::unique_ptr<Graph> Instantiate(const FunctionRef& function,
                                     const std::string& scope) override;

 private:
  class Body;
  const tf::OpDef* FindSignature(const std::string& op);
  // The types of the tensors to create for an argument. They are charged to the budget.
  std::vector<DType> DeclaredTypes(const tf::OpDef::ArgDef& argument, const Attributes& attributes);

  std::shared_ptr<const tf::GraphDef> graph_def_;
  std::shared_ptr<const MappedFile> file_;
  absl::flat_hash_map<std::string_view, const tf::FunctionDef*> functions_;
  OpDefs op_defs_;
  ExpansionBudget budget_;
};

}  // namespace tf2onnx
