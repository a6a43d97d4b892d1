#pragma once

#include <memory>

#include "base/mapped_file.h"
#include "ir/attribute.h"
#include "tf_graph.pb.h"
#include "tf_ops/expansion_budget.h"

namespace tf2onnx {

// Reads the attributes of the nodes of one graph or function body.
class AttrReader {
 public:
  // `caller` holds the values of a function's attribute placeholders.
  AttrReader(std::shared_ptr<const MappedFile> file, const Attributes& caller,
             ExpansionBudget& budget)
      : file_(std::move(file)), caller_(caller), budget_(budget) {}

  Attribute Read(const tf::AttrValue& proto) const;
  // Reads all that it can, then fails if one of them was unsound.
  void ReadAll(const google::protobuf::RepeatedPtrField<tf::AttrEntry>& entries,
               Attributes& attributes) const;
  // Adds those that `attributes` lacks and the op has a default for.
  void AddDefaults(const tf::OpDef& signature, Attributes& attributes) const;

 private:
  Attribute ReadList(const tf::AttrValue::ListValue& list) const;
  FunctionRef ReadFunction(const tf::NameAttrList& proto) const;

  std::shared_ptr<const MappedFile> file_;
  const Attributes& caller_;
  ExpansionBudget& budget_;
};

}  // namespace tf2onnx
