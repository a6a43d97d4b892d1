// Checkpoints whose checksums are right, but whose entries lie.
#include "loader/tensorflow/checkpoint.h"

#include <filesystem>
#include <fstream>

#include "base/checksum.h"
#include "base/file_system.h"
#include "google/protobuf/text_format.h"
#include "harness/ir_text.h"
#include "harness/table_writer.h"
#include "loader/tensorflow/tensor_slices.h"
#include "tf_checkpoint.pb.h"

namespace tf2onnx {
namespace {

using testing::ElementsAre;

template <typename Message>
std::string Serialized(const std::string& text) {
  Message message;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &message)) << text;
  return message.SerializeAsString();
}

class CraftedCheckpoint : public testing::Test {
 protected:
  CraftedCheckpoint() { MakeFolder(folder_); }
  void TearDown() override { std::filesystem::remove_all(folder_); }

  std::string Write(const std::string& name, const std::string& content) {
    std::string path = JoinPath(folder_, name);
    RemoveFile(path);
    std::ofstream(path) << content;
    return path;
  }

  // The shard holds the bytes 1 and 2, and each entry has their checksum.
  std::unique_ptr<Checkpoint> Bundle(const std::map<std::string, std::string>& entries) {
    const std::string shard = "\1\2";
    std::map<std::string, std::string> records = {
        {"", Serialized<tf::BundleHeaderProto>("num_shards: 1")}};
    for (const auto& [key, text] : entries) {
      records[key] = Serialized<tf::BundleEntryProto>(
          absl::StrCat("dtype: DT_INT8 crc32c: ", Masked(Checksum(shard)), " ", text));
    }
    Write("m.data-00000-of-00001", shard);
    Write("m.index", TableOf(records));
    return OpenBundle(JoinPath(folder_, "m"));
  }

  std::string V1Shard(const std::string& name, int64_t size, const std::string& values) {
    const std::string header =
        absl::StrCat("meta { tensor { name: 'w' type: DT_INT32 shape { dim { size: ", size,
                     " } } slice { extent {} } } }");
    return Write(
        name, TableOf({{"", Serialized<tf::SavedTensorSlices>(header)},
                       {SliceKey("w", {{}}), Serialized<tf::SavedTensorSlices>(
                                                 "data { data { int_val: " + values + " } }")}}));
  }

 private:
  std::string folder_ = absl::StrCat(testing::TempDir(), "checkpoint-", getpid());
};

TEST_F(CraftedCheckpoint, NamesTheFileThatAnEntryDoesNotFit) {
  const std::string pair = "shape { dim { size: 2 } } ";
  const std::string index = "m.index is damaged: ";
  const std::string shard = "00001 is damaged: ";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {pair + "size: 2 offset: 1", shard + "it ends too early"},
      {pair + "size: 2 offset: -1", shard + "it ends too early"},
      {pair + "size: 9223372036854775807 offset: 2", shard + "it ends too early"},
      {"shape { dim { size: 1099511627776 } } size: 2", shard + "a tensor of type"},
      {pair + "size: 2 shard_id: 1", index + "an entry lies in a shard"},
      {"shape { dim { size: -2 } } size: 2", index + "a stored tensor has the incomplete"},
      {"shape { dim { size: 4294967296 } dim { size: 4294967296 } }", index},
      {pair + "slices { extent { start: 1 length: 2 } }", index + "a slice lies outside"},
      {pair + "slices { extent { length: 1 } }", index + "slices of a tensor are missing"},
      {pair + "slices { extent {} }", index + "a slice of a tensor is missing"},
  };
  for (const auto& [entry, words] : cases) {
    const auto checkpoint = Bundle({{"w", entry}});
    EXPECT_THAT([&] { checkpoint->Read("w"); }, FailsWith(words)) << entry;
  }
}

TEST_F(CraftedCheckpoint, ReadsAKeyAgainButNotItsBytesUnderAnother) {
  const std::string entry = "shape { dim { size: 2 } } size: 2";
  const auto checkpoint = Bundle({{"a", entry}, {"b", entry}});
  EXPECT_THAT(checkpoint->Read("a").ToInts(), ElementsAre(1, 2));
  EXPECT_THAT(checkpoint->Read("a").ToInts(), ElementsAre(1, 2));
  EXPECT_THAT([&] { checkpoint->Read("b"); }, FailsWith("overlap"));
}

TEST_F(CraftedCheckpoint, V1ValuesAreNeverPaddedOrCut) {
  EXPECT_THAT(OpenV1Checkpoint({V1Shard("m", 2, "[4, 5]")})->Read("w").ToInts(), ElementsAre(4, 5));
  for (const int64_t size : {int64_t{1}, int64_t{3}, int64_t{1} << 40}) {
    const auto checkpoint = OpenV1Checkpoint({V1Shard("m", size, "[4, 5]")});
    EXPECT_THAT([&] { checkpoint->Read("w"); }, FailsWith("/m is damaged"));
  }
}

TEST_F(CraftedCheckpoint, V1ShardsMustAgree) {
  const std::vector<std::string> shards = {V1Shard("a", 1, "4"), V1Shard("b", 2, "[4, 5]")};
  EXPECT_THAT([&] { OpenV1Checkpoint(shards); }, FailsWith("/b is damaged"));
}

TEST(TakeSlice, RefusesAPartOfStrings) {
  const Tensor words = Tensor::FromStrings({2}, {"fig", "pear"});
  EXPECT_THAT(TakeSlice(words, "2 0,2").strings(), ElementsAre("fig", "pear"));
  EXPECT_THAT([&] { TakeSlice(words, "2 1,1"); }, FailsWith("string tensors in slices"));
}

}  // namespace
}  // namespace tf2onnx
