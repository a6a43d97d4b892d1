#include "handlers/registry.h"

#include "onnx_ops/formulas/elementary.h"

namespace tf2onnx {

void Registry::AddDialect(Dialect dialect, DialectRules rules,
                          std::initializer_list<Family*> families) {
  tables_[filled_ = dialect].rules = rules;
  for (Family* family : families) family(*this);
}

void Registry::Insert(const OpNames& ops, Operands operands, const Handler& handler) {
  for (const std::string& op : ops) {
    if (!EntryToFill(op).handlers.emplace(operands, handler).second)
      FailInternal(op, " has two handlers");
  }
}

void Registry::ComputeHalvesInFloat32(const OpNames& ops) {
  for (const std::string& op : ops) {
    Handler& handler = EntryToFill(op).handlers.at(Operands::kReal);
    handler = [inner = handler](NodeContext& node) {
      Builder& b = node.builder();
      const DType dtype = node.input(0)->dtype();
      if (!IsFloat(dtype) || SizeOf(dtype) > 2) return inner(node);
      Values inputs = node.inputs();
      for (Value*& input : inputs) {
        if (input != nullptr) input = InWorkingPrecision(b, input);
      }
      NodeContext widened = node.With(inputs, b);
      Values results = inner(widened);
      for (Value*& result : results) {
        if (result != nullptr) result = b.Cast(result, dtype);
      }
      return results;
    };
  }
}

void Registry::Limit(const OpNames& ops, std::string_view limit) {
  for (const std::string& op : ops) EntryToFill(op).limits.emplace_back(limit);
}

void Registry::LimitIn(Runtime runtime, const OpNames& ops, std::string_view limit) {
  for (const std::string& op : ops) EntryToFill(op).limits_by_runtime.emplace(runtime, limit);
}

void Registry::NotIn(Runtime runtime, const OpNames& ops) {
  for (const std::string& op : ops) EntryToFill(op).missing_in.insert(runtime);
}

const Registry::Entry* Registry::FindEntry(Dialect dialect, std::string_view op) const {
  const auto& entries = tables_.at(dialect).entries;
  const auto found = entries.find(op);
  return found != entries.end() ? &found->second : nullptr;
}

const Handler* Registry::Find(Dialect dialect, std::string_view op, Operands operands) const {
  const Entry* entry = FindEntry(dialect, op);
  if (entry == nullptr) return nullptr;
  const auto found = entry->handlers.find(operands);
  return found != entry->handlers.end() ? &found->second : nullptr;
}

bool Registry::IsMissingIn(Runtime runtime, const Node& node) const {
  const Entry* entry = FindEntry(node.dialect, node.op);
  return entry != nullptr && entry->missing_in.contains(runtime);
}

std::map<std::string, std::vector<std::string>> Registry::Ops(Dialect dialect,
                                                              Runtime runtime) const {
  std::map<std::string, std::vector<std::string>> ops;
  for (const auto& [op, entry] : tables_.at(dialect).entries) {
    if (entry.handlers.empty() || entry.missing_in.contains(runtime)) continue;
    std::vector<std::string>& limits = ops[op] = entry.limits;
    for (const auto& [limited, limit] : entry.limits_by_runtime) {
      if (limited == runtime) limits.push_back(limit);
    }
  }
  return ops;
}

}  // namespace tf2onnx
