// An HDF5 file, as a legacy Keras model or as weights of either layout.
#include <cstring>
#include <random>

#include "fuzz/harness.h"
#include "loader/keras/files/hdf5_weights.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace tf2onnx;
  Accepts([&] {
    const FilePart part = FilePart::Whole(MappedFile::Borrow("weights.h5", AsText(data, size)));
    for (const WeightGroup& group : ReadKerasHdf5(part).groups) {
      for (const auto& [name, value] : group.weights) {
        Require(value.dtype() == DType::kString ? std::ssize(value.strings()) == value.size()
                                                : std::ssize(value.ToDoubles()) == value.size(),
                "a weight has the elements of its shape");
      }
    }
  });
  return 0;
}

// Inserting or removing bytes breaks all addresses, and most bytes are unused zeros. So most edits
// change one field that is in use.
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                                          unsigned seed) {
  constexpr size_t kField = 8;
  constexpr int kMostTries = 16;
  std::mt19937 random(seed);
  if (size < kField || random() % 16 == 0) return LLVMFuzzerMutate(data, size, max_size);
  const auto any_field = [&] {
    uint8_t* field = data;
    for (int i = 0; i < kMostTries && (i == 0 || *field == 0); ++i)
      field = data + random() % (size - kField + 1);
    return field;
  };
  uint8_t* field = any_field();
  if (random() % 3 == 0) {
    std::memmove(field, any_field(), kField);
  } else {
    LLVMFuzzerMutate(field, kField, kField);
  }
  return size;
}
