// Gives each tensor of the integer nodes its levels. The tensors around an op that only moves
// elements form a group, whose levels cover all their ranges.
#include <algorithm>

#include "legalize/quantize/int8_ops.h"
#include "legalize/quantize/plan.h"
#include "legalize/tflite/integer_ops.h"

namespace tf2onnx {
namespace {

class LevelGroups {
 public:
  LevelGroups(const Graph& graph, const SeenRanges& ranges)
      : ranges_(ranges),
        near_outputs_(FloatsLeadingTo({graph.outputs().begin(), graph.outputs().end()}, graph)) {}

  void Add(const Node& node) {
    Values data;
    for (const int64_t index : DataInputsOf(node)) {
      if (node.input(index)->constant() == nullptr) data.push_back(node.input(index));
    }
    for (const Value* input : data) GroupOf(input);
    const int64_t own = GroupOf(node.output());
    groups_[own].prescribed = FixedGridOf(node);
    for (const Value* output : node.outputs()) Join(GroupOf(output), own);
    if (Int8RoleOf(node) != Int8Role::kKeepsLevels) return;

    const std::optional<Grid> first = groups_[GroupOf(data.at(0))].prescribed;
    const auto has_first = [&](const Value* each) {
      return groups_[GroupOf(each)].prescribed == first;
    };
    if (first && Covers(*first, groups_[own].range) && std::ranges::all_of(data, has_first)) {
      groups_[own].prescribed = first;
      return;
    }
    // An input that is left out is rounded again for this node.
    const double width = groups_[own].range.width();
    for (const Value* input : data) {
      const int64_t other = GroupOf(input);
      if (!groups_[other].prescribed && groups_[other].range.width() * kMostSharedWidening >= width)
        Join(GroupOf(node.output()), other);
    }
  }

  absl::flat_hash_map<const Value*, Grid> Levels() {
    absl::flat_hash_map<const Value*, Grid> levels;
    for (const auto& [value, first] : members_) {
      const Group& group = groups_[RootOf(first)];
      levels[value] = group.prescribed.value_or(GridFor(group.range));
    }
    return levels;
  }

 private:
  struct Group {
    int64_t parent;
    SeenRange range;
    std::optional<Grid> prescribed;
  };

  // A sigmoid may reach 1, which is one step above its levels.
  static bool Covers(const Grid& levels, const SeenRange& range) {
    return range.low >= levels.Real(INT8_MIN - 2) && range.high <= levels.Real(INT8_MAX + 2);
  }

  // The largest values of an output are often those that matter.
  SeenRange RangeToCover(const Value* value) const {
    const SeenRange& range = ranges_.at(value);
    if (!range.bulk || near_outputs_.contains(value)) return range;
    return {range.bulk->first, range.bulk->second};
  }

  int64_t RootOf(int64_t group) {
    while (groups_[group].parent != group)
      group = groups_[group].parent = groups_[groups_[group].parent].parent;
    return group;
  }

  int64_t GroupOf(const Value* value) {
    const auto [member, is_new] = members_.try_emplace(value, std::ssize(groups_));
    if (is_new) groups_.push_back({member->second, RangeToCover(value), std::nullopt});
    return RootOf(member->second);
  }

  void Join(int64_t group, int64_t into) {
    groups_[into].range = groups_[into].range.With(groups_[group].range);
    groups_[group].parent = into;
  }

  const SeenRanges& ranges_;
  const ValueSet near_outputs_;
  std::vector<Group> groups_;
  absl::flat_hash_map<const Value*, int64_t> members_;
};

}  // namespace

absl::flat_hash_map<const Value*, Grid> ChooseLevels(const Graph& graph, const NodeSet& nodes,
                                                     const SeenRanges& ranges) {
  LevelGroups groups(graph, ranges);
  for (const Node& node : graph.nodes()) {
    if (nodes.contains(&node)) groups.Add(node);
  }
  return groups.Levels();
}

}  // namespace tf2onnx
