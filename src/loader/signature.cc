#include "loader/signature.h"

#include <algorithm>

#include "absl/strings/str_cat.h"

namespace tf2onnx {

const Signature::Entry* FindEntry(const std::vector<Signature::Entry>& entries,
                                  std::string_view name) {
  const auto keyed = std::ranges::find(entries, name, &Signature::Entry::key);
  if (keyed != entries.end()) return &*keyed;
  for (const std::string& spelling : {std::string(name), absl::StrCat(name, ":0")}) {
    for (const Signature::Entry& entry : entries) {
      if (std::ranges::count(entry.function_names, spelling) > 0) return &entry;
    }
  }
  return nullptr;
}

}  // namespace tf2onnx
