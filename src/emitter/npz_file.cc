#include "emitter/npz_file.h"

#include <algorithm>

#include "base/error.h"
#include "base/text_encoding.h"
#include "emitter/written_files.h"
#include "emitter/zip_writer.h"

namespace tf2onnx {
namespace {

// The header of a .npy file of version 1.0, padded to a multiple of 64 bytes.
std::string NpyHeader(std::string_view type, const Ints& shape) {
  constexpr std::string_view kMagic("\x93NUMPY\1\0", 8);
  constexpr size_t kAlignment = 64;
  std::string fields = absl::StrCat("{'descr': '", type, "', 'fortran_order': False, 'shape': (");
  for (const int64_t size : shape) absl::StrAppend(&fields, size, ",");
  fields += ")}";
  fields.append(kAlignment - 1 - (kMagic.size() + 2 + fields.size()) % kAlignment, ' ') += '\n';
  const std::string length = {static_cast<char>(fields.size()),
                              static_cast<char>(fields.size() >> 8)};
  return absl::StrCat(kMagic, length, fields);
}

// NumPy has no bfloat16, so that is stored as its bits.
std::string NumPyType(DType dtype) {
  const char* kind = "u";
  if (dtype == DType::kBool) kind = "b";
  if (IsSigned(dtype)) kind = "i";
  if (IsFloat(dtype) && dtype != DType::kBFloat16) kind = "f";
  return absl::StrCat("<", kind, SizeOf(dtype));
}

// NumPy stores strings as UTF-32, each padded to the length of the longest.
std::string NpyOfStrings(const std::string& name, const Tensor& tensor) {
  std::vector<std::u32string> texts;
  size_t longest = 1;
  for (std::string_view rest : tensor.strings()) {
    std::u32string& text = texts.emplace_back();
    while (const auto character = TakeCharacter(rest)) text += *character;
    if (!rest.empty()) FailUnsupported("the state ", name, " holds a string that is not UTF-8");
    longest = std::max(longest, text.size());
  }
  std::string bytes = NpyHeader(absl::StrCat("<U", longest), tensor.shape());
  for (std::u32string& text : texts) {
    text.resize(longest);
    bytes.append(reinterpret_cast<const char*>(text.data()), longest * sizeof(char32_t));
  }
  return bytes;
}

}  // namespace

void WriteNpz(const NamedTensors& tensors, AtomicFile& file) {
  ZipWriter zip(file);
  for (const auto& [name, tensor] : tensors) {
    zip.Add(name + ".npy",
            tensor.dtype() == DType::kString
                ? NpyOfStrings(name, tensor)
                : NpyHeader(NumPyType(tensor.dtype()), tensor.shape()).append(tensor.Read().view()),
            kStateMark);
  }
  zip.Finish();
}

}  // namespace tf2onnx
