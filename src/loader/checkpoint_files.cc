#include "loader/checkpoint_files.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "base/error.h"
#include "base/file_system.h"
#include "base/mapped_file.h"
#include "base/text.h"
#include "loader/format.h"
#include "loader/proto_file.h"
#include "tf_checkpoint.pb.h"

namespace tf2onnx {
namespace {

// A state file writes question marks for the shard's number.
constexpr std::string_view kShardSuffix = R"(-?????-of-?????)";
constexpr size_t kShardDigits = 5;

bool ConsumeShardSuffix(std::string_view& path) {
  if (path.size() <= kShardSuffix.size()) return false;
  const auto fits = [](char c, char wanted) {
    return c == wanted || (wanted == '?' && absl::ascii_isdigit(c));
  };
  const size_t stem = path.size() - kShardSuffix.size();
  if (!std::ranges::equal(path.substr(stem), kShardSuffix, fits)) return false;
  path = path.substr(0, stem);
  return true;
}

std::string PrefixOfFile(std::string_view path) {
  if (ConsumeShardSuffix(path)) {
    absl::ConsumeSuffix(&path, ".data");
  } else if (!absl::ConsumeSuffix(&path, ".meta")) {
    absl::ConsumeSuffix(&path, ".index");
  }
  return std::string(path);
}

bool HasAnyFile(const std::string& prefix) {
  return PathExists(prefix + ".meta") || !CheckpointFiles(prefix).empty();
}

// The state file often holds the paths of the machine that trained, so the folder comes first.
std::string PrefixFromState(const std::string& path) {
  tf::CheckpointState state;
  ParseProtoFile(MappedFile::Open(path), "checkpoint state file", state);
  const std::string listed = PrefixOfFile(state.model_checkpoint_path());
  const std::string folder = ParentPath(path);
  const std::string beside = JoinPath(folder, listed.substr(listed.find_last_of("/\\") + 1));
  const std::string as_written = JoinPath(folder, listed);
  const bool is_absolute = listed.starts_with('/');
  for (const std::string& prefix : {is_absolute ? beside : as_written, beside, as_written}) {
    if (!listed.empty() && HasAnyFile(prefix)) return prefix;
  }
  FailInvalid(path, " names the checkpoint '", listed, "', whose files are not there; ",
              "give the .meta file of one that is");
}

std::string PrefixInFolder(const std::string& folder) {
  const std::string state = JoinPath(folder, "checkpoint");
  if (PathExists(state) && !IsFolder(state)) return PrefixFromState(state);
  std::vector<std::string> prefixes;
  for (const std::string& name : ListFolder(folder)) {
    const std::string prefix = JoinPath(folder, PrefixOfFile(name));
    if (PrefixOfFile(name) != name && std::ranges::count(prefixes, prefix) == 0) {
      prefixes.push_back(prefix);
    }
  }
  if (prefixes.empty()) {
    FailInvalid("the folder ", folder, " holds no checkpoint and no saved_model.pb; it has ",
                ListFolder(folder).empty() ? "nothing" : ListOf(ListFolder(folder)));
  }
  if (prefixes.size() > 1)
    FailUsage(folder, " holds several checkpoints; name one: ", ListOf(prefixes));
  return prefixes[0];
}

}  // namespace

bool NamesCheckpoint(const std::string& path) {
  std::string_view name = path;
  return PathExists(path) ? name.ends_with(".index") || ConsumeShardSuffix(name) : HasAnyFile(path);
}

std::string FindCheckpointPrefix(const std::string& path) {
  if (PathExists(path + ".index")) return path;
  if (IsFolder(path)) return PrefixInFolder(path);
  if (PrefixOfFile(path) == path && PathExists(path)) {
    const FileFormat format = DetectFormat(*MappedFile::Open(path));
    if (format == FileFormat::kCheckpointState) return PrefixFromState(path);
  }
  std::string prefix = PrefixOfFile(path);
  if (!HasAnyFile(prefix)) {
    FailInvalid("there is no checkpoint at ", path,
                "; give its .meta file, its prefix or its folder");
  }
  return prefix;
}

std::vector<std::string> CheckpointFiles(const std::string& prefix) {
  const std::string folder = ParentPath(prefix);
  const std::string base = BaseName(prefix);
  std::vector<std::string> files;
  for (const std::string& name : ListFolder(folder)) {
    const std::string path = JoinPath(folder, name);
    if (PrefixOfFile(name) == base && !name.ends_with(".meta") && !IsFolder(path)) {
      files.push_back(path);
    }
  }
  return files;
}

std::unique_ptr<Checkpoint> OpenCheckpoint(const std::string& prefix) {
  if (PathExists(prefix + ".index")) return OpenBundle(prefix);
  const std::vector<std::string> files = CheckpointFiles(prefix);
  std::string_view stem = files.empty() ? std::string_view() : files[0];
  const bool is_sharded = ConsumeShardSuffix(stem);
  if (files.empty() || stem.ends_with(".data")) {
    FailInvalid(prefix, ".index is missing; copy it there with its .data files");
  }
  int count = 0;
  if (!is_sharded || !absl::SimpleAtoi(files[0].substr(files[0].size() - kShardDigits), &count)) {
    return OpenV1Checkpoint({files[0]});
  }
  std::vector<std::string> shards;
  shards.reserve(count);
  for (int id = 0; id < count; ++id) {
    shards.push_back(absl::StrFormat("%s-%05d-of-%05d", prefix, id, count));
  }
  return OpenV1Checkpoint(shards);
}

}  // namespace tf2onnx
