#include "fuzz/graph_mutator.h"

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "fuzz/value_mutator.h"
#include "pipeline/formats.h"
#include "tf_ops/op_defs.h"

namespace tf2onnx {
namespace {

using Nodes = google::protobuf::RepeatedPtrField<tf::NodeDef>;

const tf::OpDef* SignatureOf(const std::string& op) {
  static OpDefs signatures;
  return signatures.Find(op);
}

// Adds it if it is missing.
tf::AttrValue& AttributeOf(tf::NodeDef& node, const std::string& name) {
  for (tf::AttrEntry& entry : *node.mutable_attr()) {
    if (entry.key() == name) return *entry.mutable_value();
  }
  tf::AttrEntry& entry = *node.add_attr();
  entry.set_key(name);
  return *entry.mutable_value();
}

class GraphMutator : ValueMutator {
 public:
  GraphMutator(tf::GraphDef& graph, uint32_t seed) : ValueMutator(seed), graph_(graph) {}

  void Mutate() {
    using Self = GraphMutator;
    // The pipeline's flags follow from the version.
    if (OneIn(3)) graph_.mutable_versions()->set_producer(Below(size_t{1} << 28));
    for (int count = OneOf({1, 1, 2, 3}); count > 0; --count) {
      auto& functions = *graph_.mutable_library()->mutable_function();
      nodes_ = functions.empty() || OneIn(2) ? graph_.mutable_node()
                                             : AnyOf(functions).mutable_node_def();
      if (nodes_->empty()) AddSource(AnyType());
      const auto edit = OneOf({&Self::EditAttribute, &Self::EditSource, &Self::EditSource,
                               &Self::EditSource, &Self::SwapSource, &Self::Retype, &Self::SwapOp,
                               &Self::EditAttribute, &Self::Rewire, &Self::Break});
      (this->*edit)(AnyOf(*nodes_));
    }
  }

  void Join(const tf::GraphDef& other) {
    nodes_ = graph_.mutable_node();
    if (nodes_->empty()) AddSource(AnyType());
    std::string feed = OneIn(2) ? nodes_->rbegin()->name() : AnyOf(*nodes_).name();
    const std::string scope = absl::StrCat(nodes_->size(), "/");
    for (tf::NodeDef node : other.node()) {
      node.set_name(scope + node.name());
      for (std::string& input : *node.mutable_input()) input.insert(input.starts_with('^'), scope);
      if (node.op() == "Placeholder" && !feed.empty()) {
        AttributeOf(node, "T") = tf::AttrValue(AttributeOf(node, "dtype"));
        node.set_op("Identity");
        node.add_input(std::exchange(feed, ""));
      }
      *nodes_->Add() = node;
    }
    graph_.mutable_library()->MergeFrom(other.library());
  }

 private:
  std::string AddSource(tf::DataType dtype) {
    tf::NodeDef& node = *nodes_->Add();
    node.set_name(absl::StrCat("source", nodes_->size()));
    node.set_op("Placeholder");
    AttributeOf(node, "dtype").set_type(dtype);
    tf::TensorShapeProto& shape = *AttributeOf(node, "shape").mutable_shape();
    for (int rank = OneOf({0, 0, 1, 1, 2, 4}); rank > 0; --rank)
      shape.add_dim()->set_size(1 + Below(4));
    if (!OneIn(4)) SwapSource(node);
    return nodes_ == graph_.mutable_node() ? node.name() : node.name() + ":output:0";
  }

  // Also one that the node leaves at its default.
  void EditAttribute(tf::NodeDef& node) {
    const tf::OpDef* signature = SignatureOf(node.op());
    if (signature != nullptr && !signature->attr().empty() && OneIn(3)) {
      const auto& declared = AnyOf(signature->attr());
      Edit(AttributeOf(node, declared.name()) = declared.default_value());
    } else if (!node.attr().empty()) {
      tf::AttrValue* value = AnyOf(*node.mutable_attr()).mutable_value();
      if (value->has_type()) value = AnyOf(*node.mutable_attr()).mutable_value();
      Edit(*value);
    }
  }

  tf::NodeDef& SourceFrom(tf::NodeDef& start) {
    tf::NodeDef* node = &start;
    for (int tries = 8; tries > 0 && !node->input().empty(); --tries) node = &AnyOf(*nodes_);
    return *node;
  }

  void EditSource(tf::NodeDef& start) {
    tf::NodeDef& node = SourceFrom(start);
    Edit(AttributeOf(node, node.op() == "Const" ? "value" : "shape"));
  }

  // Constants are folded, and placeholders take the handlers' run-time paths.
  void SwapSource(tf::NodeDef& start) {
    tf::NodeDef& node = SourceFrom(start);
    tf::TensorProto& tensor = *AttributeOf(node, "value").mutable_tensor();
    tf::TensorShapeProto& shape = *AttributeOf(node, "shape").mutable_shape();
    if (node.op() == "Const") {
      node.set_op("Placeholder");
      shape = tensor.tensor_shape();
      tensor.clear_tensor_content();
    } else if (node.op() == "Placeholder") {
      node.set_op("Const");
      tensor.set_dtype(AttributeOf(node, "dtype").type());
      *tensor.mutable_tensor_shape() = shape;
      Refill(tensor);
    }
  }

  // Everywhere, so that the graph still agrees with itself.
  void Retype(tf::NodeDef& start) {
    const tf::DataType old_type = AttributeOf(SourceFrom(start), "dtype").type();
    const tf::DataType new_type = AnyType();
    for (tf::NodeDef& node : *nodes_) {
      for (tf::AttrEntry& entry : *node.mutable_attr()) {
        tf::AttrValue& value = *entry.mutable_value();
        if (value.has_type() && value.type() == old_type) value.set_type(new_type);
        if (!value.has_tensor() || value.tensor().dtype() != old_type) continue;
        value.mutable_tensor()->set_dtype(new_type);
        Refill(*value.mutable_tensor());
      }
    }
  }

  // The type of the argument, after giving the node the attribute that states it.
  tf::DataType Declare(tf::NodeDef& node, const tf::OpDef::ArgDef& argument) {
    if (!argument.number_attr().empty()) AttributeOf(node, argument.number_attr()).set_i(1);
    if (argument.type_attr().empty()) return argument.type();
    tf::AttrValue& value = AttributeOf(node, argument.type_attr());
    if (!value.has_type()) value.set_type(OneOf({tf::DT_INT32, tf::DT_INT32, tf::DT_FLOAT}));
    return value.type();
  }

  // Changes the op to any that has a handler. It keeps the first input, and maybe the others.
  void SwapOp(tf::NodeDef& node) {
    static const std::vector<std::string> ops = [] {
      std::vector<std::string> names;
      for (const auto& entry : BuiltInHandlers().Ops(Dialect::kTensorFlow, Runtime::kOnnxRuntime))
        names.push_back(entry.first);
      return names;
    }();
    const std::string& op = AnyOf(ops);
    const tf::OpDef* signature = SignatureOf(op);
    if (signature == nullptr) return;
    node.set_op(op);
    const int kept = node.input_size() == signature->input_arg_size() && OneIn(2)
                         ? node.input_size()
                         : std::min({1, node.input_size(), signature->input_arg_size()});
    node.mutable_input()->DeleteSubrange(kept, node.input_size() - kept);
    for (int i = 0; i < signature->input_arg_size(); ++i) {
      const tf::DataType dtype = Declare(node, signature->input_arg(i));
      if (i >= kept) node.add_input(AddSource(dtype));
    }
    for (const auto& argument : signature->output_arg()) Declare(node, argument);
  }

  void Rewire(tf::NodeDef& node) {
    const tf::NodeDef& other = AnyOf(*nodes_);
    if (node.input().empty()) return;
    AnyOf(*node.mutable_input()) = other.input().empty() ? other.name() : AnyOf(other.input());
  }

  void Break(tf::NodeDef& node) {
    const std::string other = AnyOf(*nodes_).name();
    const auto& functions = graph_.library().function();
    // clang-format off
    switch (Below(8)) {
      case 0: node.set_name(other); break;
      case 1: node.add_input(other); break;
      case 2: node.add_input("^" + other); break;
      case 3: if (!node.input().empty()) node.mutable_input()->RemoveLast(); break;
      case 4: if (!node.attr().empty()) AnyOf(*node.mutable_attr()).clear_value(); break;
      case 5: if (!functions.empty()) node.set_op(AnyOf(functions).signature().name()); break;
      case 6: node.set_op(OneOf({"Switch", "Merge", "Enter", "Exit", "NextIteration", "LoopCond"})); break;
      default: nodes_->DeleteSubrange(Below(nodes_->size()), 1);
    }
    // clang-format on
  }

  tf::GraphDef& graph_;
  // Those of the main graph, or of one function.
  Nodes* nodes_ = nullptr;
};

}  // namespace

void MutateGraph(tf::GraphDef& graph, uint32_t seed) { GraphMutator(graph, seed).Mutate(); }

void JoinGraphs(tf::GraphDef& graph, const tf::GraphDef& other, uint32_t seed) {
  GraphMutator(graph, seed).Join(other);
}

}  // namespace tf2onnx
