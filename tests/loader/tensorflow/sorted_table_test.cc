#include "loader/tensorflow/sorted_table.h"

#include "base/atomic_file.h"
#include "harness/ir_text.h"
#include "harness/table_writer.h"
#include "loader/tensorflow/tensor_slices.h"

namespace tf2onnx {
namespace {

using testing::ElementsAre;
using namespace std::string_literals;

// The first data block is compressed with Snappy, and the second is not.
std::string TwoBlocks() {
  std::string file;
  const std::string first = AddBlock(
      file, TableEntry(0, "apple", std::string(500, 'a')) + TableEntry(2, "ricot", "2"), true);
  const std::string second = AddBlock(file, TableEntry(0, "cherry", "3"), false);
  const std::string footer =
      TableFooter(AddBlock(file, TableEntry(0, "b", first) + TableEntry(0, "d", second), true));
  return file + footer;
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

SortedTable OpenWithIndex(std::string file, const std::string& index) {
  const std::string footer = TableFooter(AddBlock(file, index, false));
  return Open(file + footer);
}

TEST(SortedTable, RefusesBlocksThatGrowWithoutBound) {
  std::string file;
  const std::string declares_4_gib = AddStoredBlock(file, Varint(0xffffffff) + "\0a\1"s);
  std::string entries = TableEntry(0, std::string(10'000, 'k'), "");
  for (int i = 0; i < 1000; ++i) entries += TableEntry(10'000, "", "");
  const std::string repeats_keys = AddBlock(file, entries, true);
  SortedTable table =
      OpenWithIndex(file, TableEntry(0, "a", declares_4_gib) + TableEntry(0, "z", repeats_keys));
  EXPECT_THAT([&] { table.Find("a"); }, FailsWith("does not decompress"));
  EXPECT_THAT([&] { table.Find("k"); }, FailsWith("key is malformed"));
}

TEST(SortedTable, RefusesBlocksOutsideTheFileOrInsideEachOther) {
  std::string inner_file;
  AddBlock(inner_file, TableEntry(0, "b", std::string(1000, 'v')), false);
  std::string file;
  const std::string outer_entry = TableEntry(0, "a", inner_file);
  const std::string outer = AddBlock(file, outer_entry, false);
  const std::string inner =
      Varint(outer_entry.size() - inner_file.size()) + Varint(inner_file.size() - 5);
  SortedTable table = OpenWithIndex(file, TableEntry(0, "a", outer) + TableEntry(0, "b", inner) +
                                              TableEntry(0, "c", Varint(-1) + Varint(2)));
  EXPECT_EQ(table.Find("a"), inner_file);
  EXPECT_THAT([&] { table.Find("b"); }, FailsWith("overlap"));
  EXPECT_THAT([&] { table.Find("c"); }, FailsWith("ends too early"));
}

TEST(TensorSlices, EncodesKeysInOrder) {
  EXPECT_EQ(SliceKey("w", {{64, 8192}, {}}), "\0w\0\1\1\2\xc0\x40\xe0\x20\0\x80\x7f"s);
}

TEST(TensorSlices, AssemblesAndTakesParts) {
  const Extents left = {{}, {0, 1}};
  const Extents right = {{}, {1, 2}};
  CheckCover({2, 3}, {right, left});
  const Tensor whole = FromSlices({2, 3}, {right, left},
                                  {Tensor::FromInts(DType::kInt32, {2, 2}, {2, 3, 5, 6}),
                                   Tensor::FromInts(DType::kInt32, {2, 1}, {1, 4})});
  EXPECT_THAT(whole.ToInts(), ElementsAre(1, 2, 3, 4, 5, 6));
  EXPECT_THAT(TakeSlice(whole, "2 3 1,1:-").ToInts(), ElementsAre(4, 5, 6));
  EXPECT_THAT([&] { CheckCover({2, 3}, {right}); }, FailsWith("missing"));
  EXPECT_THAT([&] { CheckCover({2, 3}, {left, left, left}); }, FailsWith("overlap"));
  EXPECT_THAT([&] { TakeSlice(whole, "2 3 1,2:-"); }, FailsWith("outside"));
  EXPECT_THAT([&] { CheckCover({0, 3}, std::vector<Extents>(10'001, left)); }, FailsWith("fewer"));
}

}  // namespace
}  // namespace tf2onnx
