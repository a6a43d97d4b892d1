#include "fuzz/json_mutator.h"

#include <algorithm>
#include <random>

#include "base/json.h"
#include "fuzz/harness.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

namespace tf2onnx {
namespace {

void ListValues(Json& json, std::vector<Json*>& values) {
  values.push_back(&json);
  if (!json.is_structured()) return;
  for (Json& inner : json) ListValues(inner, values);
}

// Replaces one value by an odd one, or by another of the same type; or shortens it.
void EditJsonValue(Json& model, std::mt19937& random) {
  static const Json kOdd = Json::parse(
      R"([null, true, 0, 1, -1, 0.5, 1e300, 2147483647, 1099511627776, "", "0", "-1", "1000000",
          "DT_INT64", "DT_STRING", "DT_HALF", "int32", "uint8", "string", [], [0], [[]], {}])");
  std::vector<Json*> values;
  ListValues(model, values);
  Json& value = *values[random() % values.size()];
  std::erase_if(values, [&](const Json* other) { return other->type() != value.type(); });
  if (random() % 2 == 0) {
    value = *values[random() % values.size()];
  } else if (value.is_structured() && !value.empty()) {
    value.erase(std::next(value.begin(), static_cast<int64_t>(random() % value.size())));
  } else {
    value = kOdd[random() % kOdd.size()];
  }
}

}  // namespace

size_t MutateJson(uint8_t* data, size_t size, size_t max_size, unsigned seed) {
  std::mt19937 random(seed);
  const std::string_view input = AsText(data, size);
  Json model = Json::parse(JsonIn(input), nullptr, /*allow_exceptions=*/false);
  if (model.is_discarded() || random() % 4 == 0) return LLVMFuzzerMutate(data, size, max_size);
  EditJsonValue(model, random);
  const std::string edited = DumpInOneLine(model).append(input.substr(JsonIn(input).size()));
  if (edited.size() > max_size) return LLVMFuzzerMutate(data, size, max_size);
  std::ranges::copy(edited, data);
  return edited.size();
}

}  // namespace tf2onnx
