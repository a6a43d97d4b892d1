#include "loader/keras/files/hdf5_links.h"

#include <vector>

#include "loader/keras/files/hdf5_dense_storage.h"

namespace tf2onnx {
namespace {

void AddNamedLink(std::string_view name, const Hdf5Link& link, Hdf5Links& links) {
  if (name.empty() || !links.emplace(name, link).second)
    FailInvalid("an HDF5 group has a member without a name of its own");
}

std::string_view ReadLocalHeap(uint64_t address, Hdf5Space& space) {
  Hdf5Cursor header = space.At(address, 32);
  header.Expect("HEAP");
  header.Skip(4);
  const uint64_t size = header.U64();
  header.Skip(8);
  return space.Read(header.U64(), size);
}

void AddSymbolNode(uint64_t address, std::string_view names, Hdf5Space& space, Hdf5Links& links) {
  constexpr uint64_t kEntrySize = 40;
  constexpr uint64_t kSoftLinkEntry = 2;
  Hdf5Cursor header = space.At(address, 8);
  header.Expect("SNOD");
  header.Skip(2);
  for (Hdf5Cursor entries = space.At(address + 8, header.U16() * kEntrySize); entries.size() > 0;) {
    std::string_view name = names.substr(std::min<uint64_t>(entries.U64(), names.size()));
    name = name.substr(0, name.find('\0'));
    space.Charge(name.size());
    const Hdf5Link link = {entries.U64(), entries.U32() == kSoftLinkEntry ? "soft" : nullptr};
    entries.Skip(20);
    AddNamedLink(name, link, links);
  }
}

}  // namespace

void AddHdf5SymbolTable(std::string_view message, Hdf5Space& space, Hdf5Links& links) {
  constexpr uint64_t kNodeHeaderSize = 24;
  Hdf5Cursor cursor(message);
  std::vector<uint64_t> nodes = {cursor.U64()};
  const std::string_view names = ReadLocalHeap(cursor.U64(), space);
  while (!nodes.empty()) {
    const uint64_t address = nodes.back();
    nodes.pop_back();
    Hdf5Cursor header = space.At(address, kNodeHeaderSize);
    header.Expect("TREE");
    header.Skip(1);
    const bool is_leaf = header.U8() == 0;
    // Each child follows a key, which only a search needs.
    for (Hdf5Cursor children = space.At(address + kNodeHeaderSize, header.U16() * 16);
         children.size() > 0;) {
      children.Skip(8);
      if (is_leaf) {
        AddSymbolNode(children.U64(), names, space, links);
      } else {
        nodes.push_back(children.U64());
      }
    }
  }
}

void AddHdf5Link(std::string_view message, Hdf5Links& links) {
  enum : uint8_t { kHasOrder = 4, kHasKind = 8, kHasCharacterSet = 16 };
  Hdf5Cursor cursor(message);
  if (cursor.U8() != 1) FailInvalid("an HDF5 link is malformed");
  const uint64_t flags = cursor.U8();
  const uint64_t kind = (flags & kHasKind) != 0 ? cursor.U8() : 0;
  if ((flags & kHasOrder) != 0) cursor.Skip(8);
  if ((flags & kHasCharacterSet) != 0) cursor.Skip(1);
  const std::string_view name = cursor.Take(cursor.Number(size_t{1} << (flags & 3)));
  AddNamedLink(name,
               kind == 0 ? Hdf5Link{cursor.U64()}
                         : Hdf5Link{.unsupported_kind = kind == 1 ? "soft" : "external"},
               links);
}

void AddHdf5DenseLinks(std::string_view link_info, Hdf5Space& space, Hdf5Links& links) {
  Hdf5Cursor cursor(link_info);
  cursor.Skip(1);
  const bool tracks_order = (cursor.U8() & 1) != 0;
  if (tracks_order) cursor.Skip(8);
  const uint64_t heap = cursor.U64();
  if (heap == kHdf5Nowhere) return;
  for (const std::string_view message : ReadHdf5DenseLinks(heap, cursor.U64(), space))
    AddHdf5Link(message, links);
}

}  // namespace tf2onnx
