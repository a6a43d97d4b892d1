// A TensorFlow.js model, through `convert` or `inspect`. An input is the text of
// model.json, a zero byte, and the bytes of its two shards.
#include <algorithm>
#include <random>

#include "base/file_system.h"
#include "base/json.h"
#include "fuzz/harness.h"
#include "tf2onnx/convert.h"
#include "tf2onnx/inspect.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

namespace tf2onnx {
namespace {

// As in tfjs_seeds.py. It ends inside a number.
constexpr size_t kFirstShardSize = 10;

std::string_view JsonIn(std::string_view input) { return input.substr(0, input.find('\0')); }

void Fuzz(std::string_view input) {
  const std::string_view json = JsonIn(input);
  const std::string_view weights = input.substr(std::min(input.size(), json.size() + 1));
  WriteScratchFile("shard0.bin", weights.substr(0, kFirstShardSize));
  WriteScratchFile("shard1.bin", weights.substr(std::min(weights.size(), kFirstShardSize)));
  const Source source = {.tfjs = WriteScratchFile("model.json", json)};
  const ConvertOptions options = {
      .source = source,
      .output = JoinPath(ScratchFolder(), "output"),
      .output_frozen_graph = input.size() % 5 == 0 ? JoinPath(ScratchFolder(), "frozen") : ""};
  RequireNoFaultOfOurs(input.size() % 7 == 0 ? Inspect({.source = source}).status()
                                             : Convert(options).status());
}

void ListValues(Json& json, std::vector<Json*>& values) {
  values.push_back(&json);
  if (!json.is_structured()) return;
  for (Json& inner : json) ListValues(inner, values);
}

// Replaces one value by an odd one, or by another of the same type; or shortens it.
void EditValue(Json& model, std::mt19937& random) {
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
}  // namespace tf2onnx

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  tf2onnx::Fuzz(tf2onnx::AsText(data, size));
  return 0;
}

// Changing bytes at random seldom leaves JSON.
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                                          unsigned seed) {
  using namespace tf2onnx;
  std::mt19937 random(seed);
  const std::string_view input = AsText(data, size);
  Json model = Json::parse(JsonIn(input), nullptr, /*allow_exceptions=*/false);
  if (model.is_discarded() || random() % 4 == 0) return LLVMFuzzerMutate(data, size, max_size);
  EditValue(model, random);
  const std::string edited = DumpInOneLine(model).append(input.substr(JsonIn(input).size()));
  if (edited.size() > max_size) return LLVMFuzzerMutate(data, size, max_size);
  std::ranges::copy(edited, data);
  return edited.size();
}
