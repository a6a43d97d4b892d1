#include "onnx_ops/schemas.h"

#include <memory>
#include <mutex>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "onnx/defs/operator_sets.h"
#include "onnx/defs/operator_sets_ml.h"

namespace tf2onnx {
namespace {

struct Definition {
  std::string_view domain;
  int opset;
  std::string_view op;
  onnx::OpSchema (*build)();
};

std::vector<Definition> AllDefinitions() {
  constexpr std::string_view kOnnx = onnx::ONNX_DOMAIN;
  constexpr std::string_view kOnnxML = onnx::AI_ONNX_ML_DOMAIN;
  return {
#include "schemas.inc"
  };
}

class LazySchemas : public onnx::ISchemaRegistry {
 public:
  LazySchemas() {
    for (const Definition& definition : AllDefinitions())
      versions_[{definition.domain, definition.op}].push_back({definition});
  }

  const onnx::OpSchema* GetSchema(const std::string& op, int opset,
                                  const std::string& domain) const override {
    const auto versions = versions_.find(Key(domain, op));
    if (versions == versions_.end()) return nullptr;
    const Version* newest = nullptr;
    for (const Version& version : versions->second) {
      if (version.definition.opset <= opset) newest = &version;
    }
    if (newest == nullptr) return nullptr;
    const std::scoped_lock lock(mutex_);
    if (!newest->schema) {
      auto schema = std::make_unique<onnx::OpSchema>(newest->definition.build());
      schema->Finalize();
      newest->schema = std::move(schema);
    }
    return newest->schema.get();
  }

 private:
  using Key = std::pair<std::string_view, std::string_view>;
  struct Version {
    Definition definition;
    mutable std::unique_ptr<onnx::OpSchema> schema;
  };

  // Oldest first.
  absl::flat_hash_map<Key, std::vector<Version>> versions_;
  mutable std::mutex mutex_;
};

}  // namespace

const onnx::ISchemaRegistry& Schemas() {
  static const LazySchemas schemas;
  return schemas;
}

const onnx::OpSchema* FindSchema(const std::string& op, int opset) {
  return Schemas().GetSchema(op, opset, onnx::ONNX_DOMAIN);
}

}  // namespace tf2onnx
