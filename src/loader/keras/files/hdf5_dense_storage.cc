#include "loader/keras/files/hdf5_dense_storage.h"

#include <bit>

#include "base/checked_math.h"

namespace tf2onnx {
namespace {

// A record of the index is a name's hash, and then where the link is in the heap.
constexpr uint64_t kNameHashSize = 4;
constexpr uint64_t kLinkRecordSize = 11;

size_t WidthFor(uint64_t highest) { return std::max<size_t>((std::bit_width(highest) + 7) / 8, 1); }

// A table of blocks. Its first two rows have blocks of the first size, and each later row doubles
// it.
class FractalHeap {
 public:
  FractalHeap(uint64_t address, Hdf5Space& space) : space_(space) {
    Hdf5Cursor header = space.At(address, 142);
    header.Expect("FRHP");
    header.Skip(3);
    if (header.U16() != 0) FailHdf5Feature("compressed groups");
    header.Skip(101);
    columns_ = header.U16();
    first_size_ = header.U64();
    largest_size_ = header.U64();
    offset_width_ = (header.U16() + 7) / 8;
    header.Skip(2);
    root_ = header.U64();
    root_rows_ = header.U16();
    // With these bounds, no size below overflows.
    if (columns_ == 0 || first_size_ == 0 || first_size_ > UINT32_MAX || offset_width_ > 4)
      FailInvalid("an HDF5 heap is malformed");
  }

  std::string_view Object(std::string_view id) const {
    Hdf5Cursor cursor(id);
    if (cursor.U8() != 0) FailHdf5Feature("links with very long names");
    const uint64_t offset = cursor.Number(offset_width_);
    const uint64_t size = cursor.Number(std::min<size_t>(cursor.size(), 2));
    return space_.Read(root_rows_ == 0 ? root_ + offset : AddressIn(root_, offset), size);
  }

 private:
  // A block past the largest size is a table again. The first block of a table is never one.
  uint64_t AddressIn(uint64_t table, uint64_t offset) const {
    const uint64_t first_row_size = columns_ * first_size_;
    const uint64_t row = std::bit_width(offset / first_row_size);
    const uint64_t block_size = row == 0 ? first_size_ : first_size_ << (row - 1);
    if (row > 0) offset -= columns_ * block_size;
    space_.At(table, 4).Expect("FHIB");
    const uint64_t entries = table + 13 + offset_width_;
    const uint64_t block = space_.At(entries + 8 * (row * columns_ + offset / block_size), 8).U64();
    offset %= block_size;
    if (row > 0 && block_size > largest_size_) return AddressIn(block, offset);
    space_.At(block, 4).Expect("FHDB");
    return block + offset;
  }

  Hdf5Space& space_;
  uint64_t columns_ = 0;
  uint64_t first_size_ = 0;
  uint64_t largest_size_ = 0;
  size_t offset_width_ = 0;
  uint64_t root_ = 0;
  uint64_t root_rows_ = 0;
};

// An inner node has, for each child, an address, the child's count of records, and from the second
// level up the count of all records below it. A count is as wide as its highest value needs.
struct CountWidths {
  CountWidths(uint64_t node_size, uint64_t depth) {
    constexpr uint64_t kNodeOverhead = 10;
    constexpr uint64_t kDeepestIndex = 8;
    if (node_size < 64 || depth > kDeepestIndex) FailInvalid("an HDF5 index is malformed");
    const uint64_t room = node_size - kNodeOverhead;
    auto most_below = static_cast<int64_t>(room / kLinkRecordSize);
    own = WidthFor(most_below);
    below = {0};
    for (uint64_t level = 1; level < depth; ++level) {
      const uint64_t pointer_size = 8 + own + below.back();
      const auto most =
          static_cast<int64_t>((room - pointer_size) / (kLinkRecordSize + pointer_size));
      most_below = CheckedAdd(CheckedMul(most + 1, most_below), most);
      below.push_back(WidthFor(most_below));
    }
  }

  size_t own = 0;
  // By the child's level.
  std::vector<size_t> below;
};

}  // namespace

std::vector<std::string_view> ReadHdf5DenseLinks(uint64_t heap, uint64_t index, Hdf5Space& space) {
  struct IndexNode {
    uint64_t address;
    uint64_t count;
    uint64_t level;
  };
  const FractalHeap objects(heap, space);
  Hdf5Cursor header = space.At(index, 26);
  header.Expect("BTHD");
  header.Skip(2);
  const uint64_t node_size = header.U32();
  if (header.U16() != kLinkRecordSize) FailInvalid("an HDF5 index is malformed");
  const uint64_t depth = header.U16();
  header.Skip(2);
  const CountWidths widths(node_size, depth);

  std::vector<std::string_view> messages;
  std::vector<IndexNode> nodes = {{header.U64(), header.U16(), depth}};
  while (!nodes.empty()) {
    const auto [address, count, level] = nodes.back();
    nodes.pop_back();
    space.At(address, 4).Expect(level == 0 ? "BTLF" : "BTIN");
    const uint64_t first_record = address + 6;
    for (Hdf5Cursor records = space.At(first_record, count * kLinkRecordSize); records.size() > 0;)
      messages.push_back(objects.Object(records.Take(kLinkRecordSize).substr(kNameHashSize)));
    if (level == 0) continue;
    const size_t total_width = widths.below[level - 1];
    for (Hdf5Cursor children = space.At(first_record + count * kLinkRecordSize,
                                        (count + 1) * (8 + widths.own + total_width));
         children.size() > 0; children.Skip(total_width))
      nodes.push_back({children.U64(), children.Number(widths.own), level - 1});
  }
  return messages;
}

}  // namespace tf2onnx
