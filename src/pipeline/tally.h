#pragma once

#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "base/printable.h"
#include "base/text.h"
#include "tf2onnx/inspect.h"

namespace tf2onnx {

// Counts the entries that differ only in their node.
class Tally {
 public:
  void Add(const std::string& op, const std::string& reason, const std::string& node) {
    const auto [position, is_new] = positions_.emplace(std::pair(op, reason), groups.size());
    if (is_new) groups.push_back({op, reason, 0, node});
    ++groups[position->second].count;
  }

  std::string Lines() const {
    std::string text;
    for (const UnsupportedOp& group : groups) {
      absl::StrAppend(
          &text, "\n  ",
          Escaped(absl::StrCat(group.op, group.op.empty() ? "" : ": ", group.reason, " (",
                               Counted(group.count, "node"), group.count > 1 ? ", such as " : ": ",
                               group.node, ")")));
    }
    return text;
  }

  std::vector<UnsupportedOp> groups;

 private:
  absl::flat_hash_map<std::pair<std::string, std::string>, size_t> positions_;
};

}  // namespace tf2onnx
