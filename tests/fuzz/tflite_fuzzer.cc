// A TFLite file or bundle, through `convert` or `inspect`.
#include <array>
#include <cstring>
#include <random>

#include "base/file_system.h"
#include "fuzz/harness.h"
#include "tf2onnx/convert.h"
#include "tf2onnx/inspect.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

// The size chooses the command, so that a finding is a model file that the binary takes too.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace tf2onnx;
  const Source source = {.reset_state = size % 5 == 0,
                         .tflite = WriteScratchFile("model.tflite", AsText(data, size)),
                         .dequantize = size % 3 == 0};
  const ConvertOptions options = {.source = source, .output = JoinPath(ScratchFolder(), "output")};
  RequireNoFaultOfOurs(size % 7 == 0 ? Inspect({.source = source}).status()
                                     : Convert(options).status());
  return 0;
}

// Inserting or removing bytes breaks the offsets of a FlatBuffer, so most edits keep all in place.
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                                          unsigned seed) {
  constexpr std::array kWords = {0, 1,   -1,      2,       -2,        3,
                                 4, 255, 1 << 16, 1 << 30, INT32_MAX, INT32_MIN};
  std::mt19937 random(seed);
  constexpr size_t kWord = sizeof(int32_t);
  if (size < kWord || random() % 16 == 0) return LLVMFuzzerMutate(data, size, max_size);
  const auto any_word = [&] { return data + random() % (size / kWord) * kWord; };
  uint8_t* place = any_word();
  switch (random() % 5) {
    case 0:
      std::memcpy(place, &kWords[random() % kWords.size()], kWord);
      break;
    case 1:
      std::memmove(place, any_word(), kWord);
      break;
    case 2:
      *place += random() % 2 == 0 ? 1 : -1;
      break;
    case 3:
      LLVMFuzzerMutate(place, kWord, kWord);
      break;
    default:
      // A further byte chooses another command.
      if (size < max_size) data[size++] = 0;
  }
  return size;
}
