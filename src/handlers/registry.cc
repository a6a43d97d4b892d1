#include "handlers/registry.h"

#include <algorithm>

namespace tf2onnx {

void Registry::Limit(const OpNames& ops, std::string_view limit) {
  for (const std::string& op : ops) entries_[op].limits.emplace_back(limit);
}

const Handler* Registry::Find(std::string_view op, Operands operands) const {
  const auto entry = entries_.find(op);
  if (entry == entries_.end()) return nullptr;
  const auto found = entry->second.handlers.find(operands);
  return found != entry->second.handlers.end() ? &found->second : nullptr;
}

std::vector<std::string> Registry::Ops() const {
  std::vector<std::string> ops;
  for (const auto& [op, entry] : entries_) {
    if (!entry.handlers.empty()) ops.push_back(op);
  }
  std::ranges::sort(ops);
  return ops;
}

std::vector<std::string> Registry::LimitsOf(std::string_view op) const {
  const auto entry = entries_.find(op);
  return entry != entries_.end() ? entry->second.limits : std::vector<std::string>();
}

void Registry::Insert(const OpNames& ops, Operands operands, const Handler& handler) {
  for (const std::string& op : ops) {
    if (!entries_[op].handlers.emplace(operands, handler).second) {
      FailInternal(op, " has two handlers");
    }
  }
}

}  // namespace tf2onnx
