#include "loader/keras/files/hdf5_file.h"

#include "absl/strings/str_split.h"

namespace tf2onnx {
namespace {

constexpr std::string_view kHdf5Signature = "\x89HDF\r\n\x1a\n";

enum MessageType : uint8_t {
  kDataspaceMessage = 0x01,
  kLinkInfoMessage = 0x02,
  kDatatypeMessage = 0x03,
  kLinkMessage = 0x06,
  kExternalFilesMessage = 0x07,
  kLayoutMessage = 0x08,
  kFiltersMessage = 0x0b,
  kAttributeMessage = 0x0c,
  kContinuationMessage = 0x10,
  kSymbolTableMessage = 0x11,
};

std::string_view FromSuperblock(std::string_view bytes) {
  const std::optional<size_t> start = FindHdf5Superblock(bytes);
  if (start) return bytes.substr(*start);
  FailInvalid(bytes.starts_with("\x89HDF") ? "its line ends were changed, as if it were text"
                                           : "it is no HDF5 file");
}

// Returns the address of the root group.
uint64_t ReadSuperblock(std::string_view bytes) {
  Hdf5Cursor cursor(bytes);
  cursor.Skip(kHdf5Signature.size());
  const uint64_t version = cursor.U8();
  if (version > 3) FailInvalid("its HDF5 superblock is malformed");
  if (version > 1) FailHdf5Feature("newer format (superblock version ", version, ")");
  cursor.Skip(4);
  if (cursor.U8() != 8 || cursor.U8() != 8) FailHdf5Feature("addresses of other than 8 bytes");
  cursor.Skip(version == 0 ? 9 : 13);
  const uint64_t base = cursor.U64();
  cursor.Skip(8);
  const uint64_t size = cursor.U64() - base;
  if (size > bytes.size())
    FailInvalid("it is cut short, to ", bytes.size(), " of ", size, " bytes");
  if (cursor.U64() != kHdf5Nowhere) FailHdf5Feature("files in several parts");
  cursor.Skip(8);
  return cursor.U64();
}

void TakeMessage(uint64_t type, std::string_view message, Hdf5Space& space, Hdf5Object& object) {
  switch (type) {
    case kDataspaceMessage:
      object.dataspace = message;
      break;
    case kDatatypeMessage:
      object.datatype = message;
      break;
    case kLayoutMessage:
      object.layout = message;
      break;
    case kExternalFilesMessage:
      object.unsupported_feature = "data in external files";
      break;
    case kFiltersMessage:
      object.unsupported_feature = "compressed or filtered data";
      break;
    case kAttributeMessage:
      object.attributes[NameOfHdf5Attribute(message)] = message;
      break;
    case kSymbolTableMessage:
      object.is_group = true;
      AddHdf5SymbolTable(message, space, object.members);
      break;
    case kLinkInfoMessage:
      object.is_group = true;
      AddHdf5DenseLinks(message, space, object.members);
      break;
    case kLinkMessage:
      AddHdf5Link(message, object.members);
      break;
    default:
      break;
  }
}

Hdf5Object ReadObjectHeader(uint64_t address, Hdf5Space& space) {
  constexpr uint64_t kPrefixSize = 16;
  constexpr uint64_t kMessageHeaderSize = 8;
  constexpr uint64_t kIsShared = 2;
  const std::string_view prefix = space.Read(address, kPrefixSize);
  if (prefix.starts_with("OHDR")) FailHdf5Feature("newer format (object header version 2)");
  if (prefix[0] != 1) FailInvalid("an HDF5 object header is malformed");
  Hdf5Object object;
  std::vector blocks = {space.At(address + kPrefixSize, Hdf5Cursor(prefix.substr(8)).U32())};
  while (!blocks.empty()) {
    Hdf5Cursor block = blocks.back();
    blocks.pop_back();
    while (block.size() >= kMessageHeaderSize) {
      const uint64_t type = block.U16();
      const uint64_t size = block.U16();
      const bool is_shared = (block.U32() & kIsShared) != 0;
      const std::string_view message = block.Take(size);
      if (is_shared) FailHdf5Feature("shared types and shapes");
      if (type == kContinuationMessage) {
        Hdf5Cursor place(message);
        const uint64_t start = place.U64();
        blocks.push_back(space.At(start, place.U64()));
      } else {
        TakeMessage(type, message, space, object);
      }
    }
  }
  if (object.is_group == !object.datatype.empty())
    FailInvalid("an HDF5 object is neither a group nor a dataset");
  return object;
}

}  // namespace

std::optional<size_t> FindHdf5Superblock(std::string_view bytes) {
  constexpr size_t kSmallestUserBlock = 512;
  for (size_t at = 0; at < bytes.size(); at = std::max(2 * at, kSmallestUserBlock)) {
    if (bytes.substr(at).starts_with(kHdf5Signature)) return at;
  }
  return std::nullopt;
}

Hdf5File::Hdf5File(FilePart part)
    : part_(std::move(part)),
      space_(FromSuperblock(part_.bytes)),
      root_(ReadSuperblock(FromSuperblock(part_.bytes))) {}

const Hdf5Object& Hdf5File::ObjectAt(uint64_t address) {
  const auto known = objects_.find(address);
  if (known != objects_.end()) return known->second;
  return objects_.emplace(address, ReadObjectHeader(address, space_)).first->second;
}

const Hdf5Object& Hdf5File::Follow(const Hdf5Link& link) {
  constexpr size_t kCostOfVisit = 64;
  if (link.unsupported_kind != nullptr) FailHdf5Feature(link.unsupported_kind, " links");
  space_.Charge(kCostOfVisit);
  return ObjectAt(link.address);
}

const Hdf5Object* Hdf5File::Find(const Hdf5Object& group, std::string_view path) {
  const Hdf5Object* object = &group;
  for (const std::string_view name : absl::StrSplit(path, '/', absl::SkipEmpty())) {
    if (name == ".") continue;
    const auto member = object->members.find(name);
    if (member == object->members.end()) return nullptr;
    object = &Follow(member->second);
  }
  return object;
}

const Hdf5File::HeapObjects& Hdf5File::GlobalHeapAt(uint64_t address) {
  constexpr uint64_t kHeaderSize = 16;
  const auto [heap, is_new] = global_heaps_.try_emplace(address);
  if (!is_new) return heap->second;
  Hdf5Cursor header = space_.At(address, kHeaderSize);
  header.Expect("GCOL");
  header.Skip(4);
  Hdf5Cursor cursor = space_.At(address, header.U64());
  for (cursor.Skip(kHeaderSize); cursor.size() >= kHeaderSize;) {
    const uint64_t index = cursor.U16();
    // The free space comes last.
    if (index == 0) break;
    cursor.Skip(6);
    heap->second[index] = cursor.TakePadded(cursor.U64());
  }
  return heap->second;
}

std::string_view Hdf5File::HeapString(std::string_view reference) {
  Hdf5Cursor cursor(reference);
  const uint64_t size = cursor.U32();
  if (size == 0) return "";
  const HeapObjects& heap = GlobalHeapAt(cursor.U64());
  const auto object = heap.find(cursor.U32());
  if (object == heap.end() || object->second.size() != size)
    FailInvalid("a string is not in its HDF5 heap");
  return object->second;
}

std::vector<std::string> Hdf5File::StringsOf(const Hdf5Array& array) {
  std::vector<std::string> strings;
  for (Hdf5Cursor elements(array.bytes); elements.size() > 0;) {
    std::string_view text = elements.Take(array.type.size);
    if (array.type.kind == Hdf5Type::Kind::kHeapString) text = HeapString(text);
    space_.Charge(sizeof(std::string) + text.size());
    strings.emplace_back(text.substr(0, text.find_last_not_of('\0') + 1));
  }
  return strings;
}

std::optional<std::vector<std::string>> Hdf5File::Texts(const Hdf5Object& object,
                                                        std::string_view attribute) {
  const auto message = object.attributes.find(attribute);
  if (message == object.attributes.end()) return std::nullopt;
  space_.Charge(message->second.size());
  const Hdf5Array array = ReadHdf5Attribute(message->second);
  // NumPy gives an empty list the type float64.
  if (array.type.dtype != DType::kString && !array.bytes.empty())
    FailInvalid("the attribute ", attribute, " is no text");
  return StringsOf(array);
}

std::optional<std::string> Hdf5File::Text(const Hdf5Object& object, std::string_view attribute) {
  std::optional<std::vector<std::string>> texts = Texts(object, attribute);
  if (!texts) return std::nullopt;
  if (texts->size() != 1) FailInvalid("the attribute ", attribute, " is not one text");
  return std::move(texts->front());
}

Tensor Hdf5File::Values(const Hdf5Object& dataset) {
  if (dataset.is_group) FailInvalid("it is a group, not a dataset");
  if (dataset.unsupported_feature != nullptr) FailHdf5Feature(dataset.unsupported_feature);
  Hdf5Array array = ReadHdf5Dataset(dataset.datatype, dataset.dataspace, dataset.layout, space_);
  if (array.type.dtype == DType::kString) return Tensor::FromStrings(array.shape, StringsOf(array));
  if (array.type.kind == Hdf5Type::Kind::kOpaque) {
    if (array.type.size != 2 || Text(dataset, "dtype") != "bfloat16") FailHdf5Type("opaque types");
    array.type.dtype = DType::kBFloat16;
  }
  const auto is_no_bool = [](char byte) { return byte != 0 && byte != 1; };
  if (array.type.dtype == DType::kBool && std::ranges::any_of(array.bytes, is_no_bool))
    FailInvalid("a bool is neither 0 nor 1");
  return Tensor::View(array.type.dtype, array.shape, part_.file, array.bytes);
}

}  // namespace tf2onnx
