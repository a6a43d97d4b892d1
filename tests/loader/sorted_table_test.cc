#include "loader/sorted_table.h"

#include <snappy.h>

#include "base/atomic_file.h"
#include "base/mapped_file.h"
#include "base/wire_format.h"
#include "harness/ir_text.h"
#include "loader/byte_reader.h"
#include "loader/tensor_slices.h"

namespace tf2onnx {
namespace {

using testing::ElementsAre;
using namespace std::string_literals;

std::string Fixed32(uint32_t number) {
  return {reinterpret_cast<const char*>(&number), sizeof(number)};
}

std::string Entry(size_t shared, const std::string& suffix, const std::string& value) {
  return Varint(shared) + Varint(suffix.size()) + Varint(value.size()) + suffix + value;
}

// Appends a block to the file and returns its handle.
std::string AddBlock(std::string& file, const std::string& entries, bool compress) {
  std::string block = entries + Fixed32(0) + Fixed32(1);
  if (compress) snappy::Compress(std::string(block).data(), block.size(), &block);
  std::string handle = Varint(file.size()) + Varint(block.size());
  block += static_cast<char>(compress);
  file += block + Fixed32(Masked(absl::ComputeCrc32c(block)));
  return handle;
}

// The first data block is compressed with Snappy, and the second is not.
std::string TwoBlocks() {
  std::string file;
  const std::string first =
      AddBlock(file, Entry(0, "apple", std::string(500, 'a')) + Entry(2, "ricot", "2"), true);
  const std::string second = AddBlock(file, Entry(0, "cherry", "3"), false);
  std::string footer =
      Varint(0) + Varint(0) + AddBlock(file, Entry(0, "b", first) + Entry(0, "d", second), true);
  footer.resize(40);
  return file + footer + std::string(SortedTable::kMagic);
}

SortedTable Open(const std::string& content) {
  const std::string path = absl::StrCat(testing::TempDir(), "table-", getpid());
  AtomicFile file(path);
  file.Write(content);
  file.Commit();
  const auto mapped = MappedFile::Open(path);
  std::remove(path.c_str());
  return SortedTable(mapped);
}

TEST(SortedTable, ReadsRawAndSnappyBlocks) {
  SortedTable table = Open(TwoBlocks());
  EXPECT_EQ(table.Find("apple"), std::string(500, 'a'));
  EXPECT_EQ(table.Find("apricot"), "2");
  EXPECT_EQ(table.Find("cherry"), "3");
  for (const char* absent : {"", "b", "banana", "zebra"})
    EXPECT_EQ(table.Find(absent), std::nullopt);
}

TEST(SortedTable, VerifiesOnlyTheBlocksThatItReads) {
  std::string content = TwoBlocks();
  content[3] ^= 1;
  SortedTable table = Open(content);
  EXPECT_EQ(table.Find("cherry"), "3");
  EXPECT_THAT([&] { table.Find("apple"); }, FailsWith("checksum"));
  EXPECT_THAT([&] { Open(content.substr(0, 60)); }, FailsWith("cut short"));
}

TEST(TensorSlices, EncodesKeysInOrder) {
  EXPECT_EQ(SliceKey("w", {{64, 8192}, {}}), "\0w\0\1\1\2\xc0\x40\xe0\x20\0\x80\x7f"s);
}

TEST(TensorSlices, AssemblesAndTakesParts) {
  const StoredSlice left = {{{}, {0, 1}}, Tensor::FromInts(DType::kInt32, {2, 1}, {1, 4})};
  const StoredSlice right = {{{}, {1, 2}}, Tensor::FromInts(DType::kInt32, {2, 2}, {2, 3, 5, 6})};
  const Tensor whole = FromSlices(DType::kInt32, {2, 3}, {right, left});
  EXPECT_THAT(whole.ToInts(), ElementsAre(1, 2, 3, 4, 5, 6));
  EXPECT_THAT(TakeSlice(whole, "2 3 1,1:-").ToInts(), ElementsAre(4, 5, 6));
  EXPECT_THAT([&] { FromSlices(DType::kInt32, {2, 3}, {right}); }, FailsWith("missing"));
  EXPECT_THAT([&] { FromSlices(DType::kInt32, {2, 3}, {left, left, left}); }, FailsWith("overlap"));
  EXPECT_THAT([&] { TakeSlice(whole, "2 3 1,2:-"); }, FailsWith("outside"));
}

}  // namespace
}  // namespace tf2onnx
