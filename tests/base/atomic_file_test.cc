#include "base/atomic_file.h"

#include <filesystem>

#include "base/file_system.h"
#include "base/mapped_file.h"
#include "harness/ir_text.h"

namespace tf2onnx {
namespace {

using testing::ElementsAre;

class AtomicFileTest : public testing::Test {
 protected:
  void SetUp() override { ASSERT_NE(mkdtemp(folder.data()), nullptr); }
  void TearDown() override { std::filesystem::remove_all(folder); }

  void Write(const std::string& name, std::string_view content) const {
    AtomicFile file(JoinPath(folder, name));
    file.Write(content);
    file.Commit();
  }
  std::string Read(const std::string& name) const {
    return std::string(MappedFile::Open(JoinPath(folder, name))->bytes());
  }

  std::string folder = testing::TempDir() + "atomic-XXXXXX";
};

TEST_F(AtomicFileTest, KeepsTheEarlierFileUntilCommit) {
  Write("model", "old");
  {
    AtomicFile abandoned(JoinPath(folder, "model"));
    abandoned.Write("new");
    EXPECT_EQ(Read("model"), "old");
  }
  EXPECT_EQ(Read("model"), "old");
  Write("model", "new");
  EXPECT_EQ(Read("model"), "new");
  EXPECT_THAT(ListFolder(folder), ElementsAre("model"));
}

TEST_F(AtomicFileTest, WritesThroughASymbolicLink) {
  Write("real", "old");
  std::filesystem::create_symlink("real", JoinPath(folder, "link"));
  Write("link", "new");
  EXPECT_EQ(Read("real"), "new");
}

TEST_F(AtomicFileTest, SaysWhatToDoAboutAMissingFolder) {
  EXPECT_THAT([&] { Write("absent/model", ""); }, FailsWith("create its folder first"));
}

}  // namespace
}  // namespace tf2onnx
