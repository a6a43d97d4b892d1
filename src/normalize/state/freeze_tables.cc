#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/match.h"
#include "ir/axes.h"
#include "ir/match.h"
#include "loader/tensorflow/vocabulary.h"
#include "normalize/state/freeze_variables.h"
#include "normalize/state/variable_keys.h"
#include "onnx_ops/tensor_movement.h"
#include "tf_ops/flow_ops.h"
#include "tf_ops/graph_edits.h"
#include "tf_ops/op_roles.h"
#include "tf_ops/variables.h"

namespace tf2onnx {
namespace {

bool IsTableRead(const Node& node) {
  return !node.defect &&
         IsOneOf(node.op, {"LookupTableFind", "LookupTableFindV2", "LookupTableSize",
                           "LookupTableSizeV2", "LookupTableExportV2"});
}

bool FillsTable(const Node& node) {
  return node.op.starts_with("InitializeTable") || node.op.starts_with("LookupTableImport");
}

bool IsMutable(const Node& table) { return absl::StrContains(table.op, "Mutable"); }

bool HandsOn(const Node& node) { return node.op == "Identity" || IsGate(node); }

// The nodes that use a table's handle, looking through Identity, Switch and Enter.
std::vector<const Node*> UsersOf(const Node& table) {
  std::vector<const Node*> users = {&table};
  NodeSet seen = {&table};
  for (size_t i = 0; i < users.size(); ++i) {
    if (i > 0 && !HandsOn(*users[i])) continue;
    for (const Value* handle : users[i]->outputs()) {
      for (const Use& use : handle->uses()) {
        if (!use.node->defect && seen.insert(use.node).second) users.push_back(use.node);
      }
    }
  }
  std::erase_if(users, [&](const Node* user) { return user == &table || HandsOn(*user); });
  return users;
}

Tensor RowsOf(const Tensor& tensor, const Ints& rows) {
  if (tensor.dtype() == DType::kString)
    return Tensor::FromStrings({std::ssize(rows)}, Pick(tensor.strings(), rows));
  return Gathered(tensor, rows, {std::ssize(rows)}, 0);
}

class TableFreezer {
 public:
  TableFreezer(TensorFlowModel& model, const Interface& interface)
      : model_(model),
        graph_(*model.graph),
        order_(interface.NeededNodes(Edges::kDataAndControl)) {}

  void Run() {
    if (std::ranges::none_of(order_, [](const Node* node) { return IsTableRead(*node); })) return;
    in_each_run_.insert(order_.begin(), order_.end());
    for (const Node* node : NodesRunBy(graph_, model_.init_op)) at_load_.insert(node);
    for (Node* node : order_) {
      if (!IsTableRead(*node)) continue;
      try {
        Rewrite(*node);
      } catch (const Error& error) {
        node->defect = error;
        node->SetInputs(Values(node->inputs().begin() + 1, node->inputs().end()));
      }
    }
  }

 private:
  struct Contents {
    Value* keys;
    Value* values;
  };

  void Rewrite(Node& read) {
    const Node& table = *OriginOf(read.input(0))->producer();
    if (table.defect || !absl::StrContains(table.op, "HashTable"))
      FailUnsupported("its table is a ", table.op, ", which is not supported");
    if (!contents_.contains(&table)) contents_.emplace(&table, ContentsOf(table));
    const auto [keys, values] = contents_.at(&table);
    if (read.op.starts_with("LookupTableSize")) {
      read.op = "Size";
      read.attributes = {{"T", keys->dtype()}, {"out_type", DType::kInt64}};
      read.SetInputs({keys});
      return;
    }
    if (read.op == "LookupTableExportV2") {
      if (absl::StrContains(table.op, "Dense"))
        FailUnsupported("it would list the empty buckets of a dense table, too");
      read.op = "IdentityN";
      read.attributes = {{"T", std::vector{keys->dtype(), values->dtype()}}};
      read.SetInputs({keys, values});
      return;
    }
    const bool has_rows = values->has_rank() && values->rank() > 1;
    read.op = kFrozenLookup;
    read.attributes = {{"table", std::string(has_rows           ? "MutableHashTableOfTensorsV2"
                                             : IsMutable(table) ? "MutableHashTableV2"
                                                                : "HashTableV2")}};
    read.SetInputs({keys, values, read.input(1), read.input(2)});
  }

  Contents ContentsOf(const Node& table) {
    const bool is_mutable = IsMutable(table);
    const Node* filler = nullptr;
    for (const Node* user : UsersOf(table)) {
      if (IsTableRead(*user) || user->op.starts_with("LookupTableExport")) continue;
      const bool runs = in_each_run_.contains(user) || at_load_.contains(user);
      if (!FillsTable(*user) || is_mutable) {
        if (runs)
          FailUnsupported("the table ", table.name, " is changed by ", user->op,
                          ", which is not supported");
        if (FillsTable(*user) && RestoredFrom(user->input(1))) filler = user;
      } else if (filler == nullptr || runs) {
        filler = user;
      }
    }
    if (filler == nullptr) {
      FailInvalid("nothing in the graph fills the table ", table.name,
                  "; convert the SavedModel or checkpoint that it came from");
    }
    if (!is_mutable && !absl::StrContains(filler->op, "FromTextFile"))
      return {filler->input(1), filler->input(2)};
    const auto [keys, values] =
        is_mutable ? FromCheckpoint(table, *filler) : FromFile(table, *filler);
    return {AddConst(graph_, table.name + "/keys", keys),
            AddConst(graph_, table.name + "/values", values)};
  }

  Tensor Restored(const Value* value) {
    if (model_.checkpoint_problem)
      Fail(model_.checkpoint_problem->kind(), model_.checkpoint_problem->what());
    const std::optional<StoredAs> stored = RestoredFrom(value);
    if (!stored || !model_.checkpoint || !model_.checkpoint->TypeOf(stored->key)) {
      FailInvalid(
          "the contents of its table are not stored; give the checkpoint with --checkpoint");
    }
    Tensor tensor = model_.checkpoint->Read(stored->key);
    if (tensor.dtype() != value->dtype() || tensor.rank() == 0)
      FailInvalid("'", stored->key, "' is stored with the wrong type");
    return tensor;
  }

  std::pair<Tensor, Tensor> FromCheckpoint(const Node& table, const Node& import) {
    const Tensor keys = Restored(import.input(1));
    const Tensor values = Restored(import.input(2));
    const int64_t count = keys.shape()[0];
    if (keys.size() != count) FailUnsupported("tables whose keys are vectors are not supported");
    if (values.shape()[0] != count)
      FailInvalid("its table is stored with more keys than values, or fewer");
    if (!absl::StrContains(table.op, "Dense")) return {keys, values};

    // A dense table is stored with all its buckets. Its inputs are the keys that mark unused ones.
    Ints used = Iota(0, count);
    const Tensor buckets = keys.Reshaped({count});
    for (const Value* input : table.inputs()) {
      const Tensor* marker = Above(input, {"Identity"})->constant();
      if (marker == nullptr || marker->size() != 1)
        FailUnsupported("the empty key of its table must be constant");
      std::erase_if(used, [&](int64_t row) {
        return RowsOf(buckets, {row}).KnownEqual(marker->Reshaped({1}));
      });
    }
    const Shape row = table.attributes.Get<Shape>("value_shape");
    return {RowsOf(buckets, used),
            RowsOf(row && row->empty() ? values.Reshaped({count}) : values, used)};
  }

  // In TensorFlow 2 the path reaches the initializer through a variable.
  static const Value* PathSource(const Value* path) {
    if (const Node* variable = VariableBehind(path)) {
      for (const Use& use : variable->output()->uses()) {
        if (use.node->op.starts_with("Assign") && !use.node->defect)
          return Above(use.node->input(1), {"Identity"});
      }
    }
    return Above(path, {"Identity"});
  }

  // Without a declared asset, the path is from the training machine, so only its file name is used.
  std::string AssetName(const Value* source) {
    if (const auto declared = model_.assets.find(source->name); declared != model_.assets.end())
      return declared->second;
    const Tensor* written = source->constant();
    if (written == nullptr || written->strings().size() != 1)
      FailUnsupported("the path of its vocabulary must be constant");
    const std::string& path = written->strings()[0];
    std::string name = path.substr(path.find_last_of("/\\") + 1);
    if (paths_by_name_.emplace(name, path).first->second != path) {
      FailUnsupported("two vocabularies are both called ", name, "; convert a binary SavedModel");
    }
    return name;
  }

  std::pair<Tensor, Tensor> FromFile(const Node& table, const Node& initializer) {
    const std::string path = AssetPath(model_, AssetName(PathSource(initializer.input(1))));
    model_.files.push_back(path);
    return ReadVocabulary(path, initializer.attributes, table.attributes.Get<DType>("key_dtype"),
                          table.attributes.Get<DType>("value_dtype"));
  }

  TensorFlowModel& model_;
  Graph& graph_;
  std::vector<Node*> order_;
  NodeSet in_each_run_;
  NodeSet at_load_;
  absl::flat_hash_map<const Node*, Contents> contents_;
  absl::flat_hash_map<std::string, std::string> paths_by_name_;
};

}  // namespace

void FreezeTables(TensorFlowModel& model, const Interface& interface) {
  if (std::ranges::any_of(model.graph->nodes(), IsTableRead)) TableFreezer(model, interface).Run();
}

}  // namespace tf2onnx
