#pragma once

#include <memory>
#include <string>

#include "ir/graph.h"

namespace tf2onnx {

namespace tf {
class FunctionDef;
}  // namespace tf

// A model's functions. They are imported on demand, as most are never called.
class FunctionLibrary {
 public:
  virtual ~FunctionLibrary() = default;
  virtual bool Has(const std::string& name) const = 0;
  // The GraphDef version, which decides what some ops mean.
  virtual int graph_version() const = 0;
  // As the file has it. The function must exist.
  virtual const tf::FunctionDef& Definition(const std::string& name) const = 0;
  // A new copy of the body, with `scope` in front of each node's name.
  virtual std::unique_ptr<Graph> Instantiate(const FunctionRef& function,
                                             const std::string& scope) = 0;
};

}  // namespace tf2onnx
