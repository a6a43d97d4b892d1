#pragma once

#include <memory>
#include <string>

#include "ir/graph.h"

namespace tf2onnx {

// A model's functions. They are imported on demand, as most are never called.
class FunctionLibrary {
 public:
  virtual ~FunctionLibrary() = default;
  virtual bool Has(const std::string& name) const = 0;
  // A new copy of the body, with `scope` in front of each node's name.
  virtual std::unique_ptr<Graph> Instantiate(const FunctionRef& function,
                                             const std::string& scope) = 0;
};

}  // namespace tf2onnx
