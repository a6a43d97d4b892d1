#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ir/tensor.h"
#include "loader/keras/files/file_part.h"
#include "loader/keras/files/hdf5_links.h"
#include "loader/keras/files/hdf5_messages.h"

// Reads the part of HDF5 that Keras writes. Damage is invalid input, and any other part of HDF5 is
// unsupported. Time and memory are linear in the file's size.
namespace tf2onnx {

// Where the superblock is: at the start, or behind a block that the user has reserved.
std::optional<size_t> FindHdf5Superblock(std::string_view bytes);

// A group or a dataset.
struct Hdf5Object {
  bool is_group = false;
  Hdf5Links members;
  // Their messages, which are read only when asked for.
  std::map<std::string_view, std::string_view> attributes;

  // The messages of a dataset.
  std::string_view datatype;
  std::string_view dataspace;
  std::string_view layout;
  // What keeps us from reading a dataset's values.
  const char* unsupported_feature = nullptr;
};

class Hdf5File {
 public:
  explicit Hdf5File(FilePart part);

  const Hdf5Object& root() { return ObjectAt(root_); }
  const Hdf5Object& Follow(const Hdf5Link& link);
  // Null if there is nothing at that path, which may have slashes.
  const Hdf5Object* Find(const Hdf5Object& group, std::string_view path);

  // An attribute that is one string, or a list of them. Nothing if the object lacks it.
  std::optional<std::string> Text(const Hdf5Object& object, std::string_view attribute);
  std::optional<std::vector<std::string>> Texts(const Hdf5Object& object,
                                                std::string_view attribute);
  // Numbers stay a view of the file.
  Tensor Values(const Hdf5Object& dataset);

  // Counts the memory of something that the caller builds from the file, such as a path.
  void Charge(size_t bytes) { space_.Charge(bytes); }

 private:
  using HeapObjects = std::map<uint64_t, std::string_view>;

  const Hdf5Object& ObjectAt(uint64_t address);
  const HeapObjects& GlobalHeapAt(uint64_t address);
  std::string_view HeapString(std::string_view reference);
  std::vector<std::string> StringsOf(const Hdf5Array& array);

  FilePart part_;
  Hdf5Space space_;
  uint64_t root_ = 0;
  // Both by address.
  std::map<uint64_t, Hdf5Object> objects_;
  std::map<uint64_t, HeapObjects> global_heaps_;
};

}  // namespace tf2onnx
