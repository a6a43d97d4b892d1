#pragma once

#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"

namespace tf2onnx {

// Hands out each name once; a second "x" becomes "x__1".
class NamePool {
 public:
  bool Has(const std::string& name) const { return repeats_.contains(name); }

  std::string Take(const std::string& wanted) {
    std::string name = wanted;
    while (Has(name)) name = absl::StrCat(wanted, "__", ++repeats_[wanted]);
    repeats_[name] = 0;
    return name;
  }

 private:
  absl::flat_hash_map<std::string, int> repeats_;
};

}  // namespace tf2onnx
