#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/mapped_file.h"
#include "ir/type.h"
#include "tflite_generated.h"

namespace tf2onnx {

// A FlatBuffer may leave any list out.
template <typename T>
int64_t CountOf(const flatbuffers::Vector<T>* list) {
  return list != nullptr ? list->size() : 0;
}

template <typename T>
std::vector<const T*> TablesOf(const flatbuffers::Vector<flatbuffers::Offset<T>>* list) {
  return list != nullptr ? std::vector<const T*>(list->begin(), list->end())
                         : std::vector<const T*>();
}

template <typename T>
Ints IntsOf(const flatbuffers::Vector<T>* list) {
  return list != nullptr ? Ints(list->begin(), list->end()) : Ints();
}

// With escapes if it is no UTF-8, which is all that an ONNX file may hold.
std::string TextOf(const flatbuffers::String* stored);

// Fails where the file refers to a `what` that it lacks.
template <typename T>
const T& TableAt(const flatbuffers::Vector<flatbuffers::Offset<T>>* list, int64_t index,
                 const char* what) {
  if (index < 0 || index >= CountOf(list)) FailInvalid("it lacks ", what, " ", index);
  return *list->Get(index);
}

// One TFLite model, whose FlatBuffer is verified. It is a whole file, or a member of a bundle.
class TfliteFile {
 public:
  // In a bundle, `member` chooses the model; without it, the first is opened.
  TfliteFile(std::shared_ptr<const MappedFile> file, const std::string& member);
  TfliteFile(const TfliteFile&) = delete;
  TfliteFile& operator=(const TfliteFile&) = delete;

  const std::shared_ptr<const MappedFile>& file() const { return file_; }
  // The model, with whatever follows its FlatBuffer.
  std::string_view bytes() const { return bytes_; }
  const tflite::Model& model() const { return *model_; }
  const tflite::SubGraph& Subgraph(int64_t index) const {
    return TableAt(model_->subgraphs(), index, "subgraph");
  }

  // Both are empty unless the file is a bundle.
  const std::vector<std::string>& bundled_models() const { return bundled_models_; }
  const std::string& member() const { return member_; }

  // These give views of the file.
  std::string_view Buffer(int64_t index) const;
  std::string_view CustomOptions(const tflite::Operator& op) const;

 private:
  void ChooseMember(const std::string& wanted);
  void Verify();
  std::string_view Data(const flatbuffers::Vector<uint8_t>* inside, uint64_t offset,
                        uint64_t size) const;

  std::shared_ptr<const MappedFile> file_;
  std::string_view bytes_;
  std::vector<std::string> bundled_models_;
  std::string member_;
  // `bytes_`, or their copy where a bundle has them at an address that tables can't be read from.
  std::string_view tables_;
  std::string aligned_copy_;
  const tflite::Model* model_ = nullptr;
};

// Whether the bytes are a zip archive that holds a model uncompressed, as a .task file does,
// or the start of one.
bool IsTfliteBundle(std::string_view bytes);

}  // namespace tf2onnx
