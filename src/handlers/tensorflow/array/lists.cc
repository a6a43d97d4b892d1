// TensorList, and TensorFlow 1's TensorArray. An array's `flow` tensor is lowered to the list
// itself.
#include "onnx_ops/lists.h"

#include <algorithm>
#include <array>
#include <set>

#include "absl/strings/strip.h"
#include "handlers/registry.h"
#include "ir/match.h"
#include "ir/traversal.h"
#include "onnx_ops/control_flow.h"
#include "onnx_ops/integer_bounds.h"
#include "tf_ops/flow_ops.h"

namespace tf2onnx {
namespace {

Value* Count(NodeContext& node, int64_t input) {
  return node.builder().Reshape(node.builder().Int64(node.input(input)), Ints{});
}

bool HoldsComplex(const NodeContext& node) {
  const Attributes& attributes = node.source().attributes;
  return std::ranges::any_of(std::array{"element_dtype", "dtype", "T"}, [&](const char* name) {
    return attributes.Has(name) && IsComplex(attributes.Get<DType>(name));
  });
}

// Such a list holds the rows of a ragged tensor; see ragged_variants.cc.
bool HoldsVariants(const NodeContext& node) {
  return node.attr_or("element_dtype", DType::kUnknown) == DType::kVariant;
}

Value* WithComplexAxis(NodeContext& node, Value* shape) {
  Builder& b = node.builder();
  return HoldsComplex(node) ? b.Concat({shape, b.Vector({2})}) : shape;
}

// A scalar -1 stands for an unknown rank.
Value* ShapeInput(NodeContext& node, int64_t input) {
  Value* shape = node.input(input);
  if (!shape->has_rank() || shape->rank() != 1 || HoldsVariants(node)) return nullptr;
  return WithComplexAxis(node, node.builder().Int64(shape));
}

Value* ShapeAttribute(NodeContext& node, std::string_view name, bool lacks_first_axis = false) {
  const auto& shape = node.attr<Shape>(name);
  if (!shape) return nullptr;
  Ints sizes(lacks_first_axis, -1);
  for (const Dim& dim : *shape) sizes.push_back(dim.is_static() ? dim.value() : -1);
  return WithComplexAxis(node, node.builder().Vector(sizes));
}

DType ElementType(const NodeContext& node, std::string_view attribute) {
  DType dtype = StorageType(node.attr<DType>(attribute));
  if (HoldsVariants(node)) {
    std::set<DType> unpacked;
    for (const Node* user : Downstream(node.source().outputs())) {
      if (user->op == "RaggedTensorFromVariant")
        unpacked.insert(user->attributes.Get<DType>("Tvalues"));
    }
    if (unpacked.size() == 1) dtype = StorageType(*unpacked.begin());
  }
  if (!ExistsInOnnx(dtype)) FailUnsupported("lists of ", NameOf(dtype), " are not supported");
  return dtype;
}

Value* Reserve(NodeContext& node, Value* count, int64_t shape_input) {
  return ListReserve(node.builder(), ElementType(node, "element_dtype"), count,
                     ShapeInput(node, shape_input));
}

Value* Zero(NodeContext& node) { return node.builder().Scalar(DType::kInt64, 0); }

Value* Scatter(Builder& b, Value* list, Value* indices, Value* rows, bool grows) {
  const Node* blank = MadeBy(list, "ListReserve");
  if (blank != nullptr && rows->has_rank() && CountsUpTo(indices, rows->dim(0))) {
    const Dim length = list->type.list->length;
    if (length.SameAs(rows->dim(0)) || (grows && length.Is(0))) {
      return ListFromTensor(b, rows, blank->optional_input(1));
    }
  }
  indices = b.Int64(indices);
  return BuildLoop(
      b, {b.Sizes(indices, {0}), {list}}, [&](Builder& body, Value* i, const Values& now) {
        return LoopStep{
            {ListSet(body, now[0], body.Gather(indices, i), body.Gather(rows, i), grows)}};
      })[0];
}

// Cuts `whole` into pieces of these lengths, and writes them to the list from index 0.
Value* SplitIntoElements(Builder& b, Value* list, Value* whole, Value* lengths) {
  const LoopStart start = {b.Sizes(lengths, {0}), {list, b.Vector({0})}};
  return BuildLoop(b, start, [&](Builder& body, Value* i, const Values& now) {
    Value* end = body.Add(now[1], body.Gather(lengths, i));
    return LoopStep{{ListSet(body, now[0], i, body.Slice(whole, now[1], end, {0}), true), end}};
  })[0];
}

Values PopBack(NodeContext& node) {
  Builder& b = node.builder();
  Value* last = b.Sub(ListLength(b, node.input(0)), 1);
  return {ListResize(b, node.input(0), last), ListGet(b, node.input(0), last, ShapeInput(node, 1))};
}

Values ConcatElements(NodeContext& node) {
  Value* list = node.input(0);
  const bool is_v2 = node.input_count() > 1;
  if (is_v2 && list->type.list && list->type.list->has_gaps &&
      !node.input_of_rank(2, 1)->dim(0).Is(0)) {
    FailUnsupported("leading_dims is not supported");
  }
  // TensorFlow ignores the first size here.
  Value* shape = is_v2 ? ShapeInput(node, 1) : ShapeAttribute(node, "element_shape");
  Builder& b = node.builder();
  if (shape != nullptr) shape = b.Concat({b.Vector({-1}), b.Slice(shape, 0, 1, kMaxRank)});
  return ListConcat(b, list, shape);
}

Value* ConcatLists(NodeContext& node) {
  Builder& b = node.builder();
  Value* second = node.input(1);
  return BuildLoop(b, {ListLength(b, second), {node.input(0)}},
                   [&](Builder& body, Value* i, const Values& now) {
                     return LoopStep{{ListPush(body, now[0], ListGet(body, second, i, nullptr))}};
                   })[0];
}

Value* ElementShape(NodeContext& node) {
  Value* list = node.input(0);
  if (!list->has_rank()) Fail(ErrorKind::kNotStatic, "the rank of its elements must be known");
  Builder& b = node.builder();
  return b.Cast(b.Refine(ListElementShape(b, list), Dims{list->rank()}), node.output_dtype());
}

void RegisterTensorLists(Registry& registry) {
  const auto add = [&](const OpNames& ops, auto handler) {
    const auto checked = [handler](NodeContext& node) {
      const bool serves_map_fn = IsOneOf(absl::StripPrefix(node.op(), "TensorList"),
                                         {"Reserve", "FromTensor", "GetItem", "SetItem", "Stack"});
      if (HoldsVariants(node) && !serves_map_fn)
        FailUnsupported("it can't take a list of variants");
      return handler(node);
    };
    registry.Add(ops, checked, Operands::kLists);
  };
  add("TensorListReserve", [](NodeContext& node) { return Reserve(node, Count(node, 1), 0); });
  add("EmptyTensorList", [](NodeContext& node) { return Reserve(node, Zero(node), 0); });
  add("TensorListFromTensor", [](NodeContext& node) {
    if (HoldsVariants(node) && !node.input(0)->type.list)
      Fail(ErrorKind::kNotStatic, "it must be given packed rows");
    if (HoldsVariants(node)) return node.input(0);
    return ListFromTensor(node.builder(), node.input(0), ShapeInput(node, 1));
  });
  add("TensorListSetItem", [](NodeContext& node) {
    return ListSet(node.builder(), node.input(0), Count(node, 1), node.input(2),
                   node.attr<bool>("resize_if_index_out_of_bounds"));
  });
  add("TensorListGetItem", [](NodeContext& node) {
    return ListGet(node.builder(), node.input(0), Count(node, 1), ShapeInput(node, 2));
  });
  add("TensorListPushBack",
      [](NodeContext& node) { return ListPush(node.builder(), node.input(0), node.input(1)); });
  add("TensorListPopBack", PopBack);
  add("TensorListResize",
      [](NodeContext& node) { return ListResize(node.builder(), node.input(0), Count(node, 1)); });
  add("TensorListLength", [](NodeContext& node) {
    return node.builder().Cast(ListLength(node.builder(), node.input(0)), DType::kInt32);
  });
  add("TensorListElementShape", ElementShape);
  add("TensorListStack", [](NodeContext& node) {
    if (HoldsVariants(node)) return node.input(0);
    return ListGather(node.builder(), node.input(0), nullptr, ShapeInput(node, 1));
  });
  add("TensorListGather", [](NodeContext& node) {
    return ListGather(node.builder(), node.input(0), node.input_of_rank(1, 1), ShapeInput(node, 2));
  });
  add({"TensorListConcat", "TensorListConcatV2"}, ConcatElements);
  add("TensorListConcatLists", ConcatLists);
  registry.Limit("TensorListConcatLists", "two lists, and no tensors of lists");
  add({"TensorListScatter", "TensorListScatterV2"}, [](NodeContext& node) {
    Value* count = node.input_count() > 3 ? node.builder().Max(Count(node, 3), 0) : Zero(node);
    return Scatter(node.builder(), Reserve(node, count, 2), node.input_of_rank(1, 1), node.input(0),
                   true);
  });
  add("TensorListScatterIntoExistingList", [](NodeContext& node) {
    return Scatter(node.builder(), node.input(0), node.input_of_rank(2, 1), node.input(1), true);
  });
  add("TensorListSplit", [](NodeContext& node) {
    return SplitIntoElements(node.builder(), Reserve(node, Zero(node), 1), node.input(0),
                             node.input_of_rank(2, 1));
  });
  registry.Limit("TensorListConcatV2", "no leading_dims for slots that were never written");
  registry.Limit({"TensorListReserve", "EmptyTensorList"}, "no lists of lists");
}

// The flow is the last input of each op on an array.
Value* Flow(const NodeContext& node) { return node.input(node.input_count() - 1); }

bool Grows(const NodeContext& node) {
  const Node& array = *OriginOf(node.source().input(0))->producer();
  return array.op != "TensorArrayV3" || array.attributes.GetOr("dynamic_size", false);
}

void RegisterTensorArrays(Registry& registry) {
  const auto add = [&](const OpNames& ops, auto handler) {
    registry.Add(ops, handler, Operands::kLists);
  };
  add("TensorArrayV3", [](NodeContext& node) {
    Value* list = ListReserve(node.builder(), ElementType(node, "dtype"), Count(node, 0),
                              ShapeAttribute(node, "element_shape"));
    return Values{list, list};
  });
  add("TensorArrayWriteV3", [](NodeContext& node) {
    return ListSet(node.builder(), Flow(node), Count(node, 1), node.input(2), Grows(node));
  });
  add("TensorArrayReadV3", [](NodeContext& node) {
    return ListGet(node.builder(), Flow(node), Count(node, 1), nullptr);
  });
  add("TensorArrayScatterV3", [](NodeContext& node) {
    return Scatter(node.builder(), Flow(node), node.input_of_rank(1, 1), node.input(2),
                   Grows(node));
  });
  add("TensorArrayGatherV3", [](NodeContext& node) {
    return ListGather(node.builder(), Flow(node), node.input_of_rank(1, 1),
                      ShapeAttribute(node, "element_shape"));
  });
  add("TensorArraySizeV3", [](NodeContext& node) {
    return node.builder().Cast(ListLength(node.builder(), Flow(node)), DType::kInt32);
  });
  add("TensorArrayConcatV3", [](NodeContext& node) {
    return ListConcat(node.builder(), Flow(node),
                      ShapeAttribute(node, "element_shape_except0", true));
  });
  add("TensorArraySplitV3", [](NodeContext& node) {
    return SplitIntoElements(node.builder(), Flow(node), node.input(1), node.input_of_rank(2, 1));
  });
}

}  // namespace

void RegisterLists(Registry& registry) {
  RegisterTensorLists(registry);
  RegisterTensorArrays(registry);
  registry.Add(
      {"Identity", "StopGradient", "Snapshot"}, [](NodeContext& node) { return node.input(0); },
      Operands::kLists);
}

}  // namespace tf2onnx
