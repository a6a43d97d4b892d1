#include "cli/completion.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"

namespace tf2onnx {
namespace {

using Commands = std::vector<CommandOutline>;

// The first sentence, without what any of the shells would have to escape.
std::string Hint(const std::string& help) {
  return absl::StrReplaceAll(help.substr(0, help.find(". ")),
                             {{"'", "’"}, {"[", "("}, {"]", ")"}, {":", " -"}});
}

bool TakesPath(const FlagOutline& flag) {
  return flag.value == "PATH" || flag.value == "FILE" || flag.value == "DIR" ||
         flag.value == "PROGRAM";
}

std::string Bash(const Commands& commands) {
  std::string names;
  std::string cases;
  for (const CommandOutline& command : commands) {
    absl::StrAppend(&names, command.name, " ");
    absl::StrAppend(&cases, "      ", command.name, ") words='");
    for (const FlagOutline& flag : command.flags) absl::StrAppend(&cases, " --", flag.name);
    cases += "' ;;\n";
  }
  return absl::StrCat(R"(_tf2onnx_cpp() {
  local word=${COMP_WORDS[COMP_CWORD]} words=
  if ((COMP_CWORD == 1)); then
    words=')",
                      names, R"(--help --version'
  elif [[ $word == -* ]]; then
    case ${COMP_WORDS[1]} in
)",
                      cases, R"(    esac
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}
complete -o default -F _tf2onnx_cpp tf2onnx-cpp
)");
}

std::string Zsh(const Commands& commands) {
  std::string names;
  std::string cases;
  for (const CommandOutline& command : commands) {
    absl::StrAppend(&names, " '", command.name, ":", Hint(command.help), "'");
    absl::StrAppend(&cases, "    ", command.name, ") _arguments '*:model:_files'");
    for (const FlagOutline& flag : command.flags) {
      absl::StrAppend(&cases, " \\\n      '*--", flag.name, "[", Hint(flag.help), "]");
      if (!flag.value.empty()) cases += TakesPath(flag) ? ":path:_files" : ":value:";
      cases += "'";
    }
    cases += " ;;\n";
  }
  return absl::StrCat(R"(_tf2onnx_cpp() {
  local -a names=()",
                      names, R"( )
  ((CURRENT > 2)) || { _describe command names; return }
  shift words
  ((CURRENT--))
  case $words[1] in
)",
                      cases, R"(  esac
}
compdef _tf2onnx_cpp tf2onnx-cpp
)");
}

std::string Fish(const Commands& commands) {
  std::string script;
  for (const CommandOutline& command : commands) {
    absl::StrAppend(&script, "complete -c tf2onnx-cpp -n __fish_use_subcommand -f -a ",
                    command.name, " -d '", Hint(command.help), "'\n");
    for (const FlagOutline& flag : command.flags) {
      const char* value = TakesPath(flag) ? " -r" : " -x";
      absl::StrAppend(&script, "complete -c tf2onnx-cpp -n '__fish_seen_subcommand_from ",
                      command.name, "' -l ", flag.name, flag.value.empty() ? "" : value, " -d '",
                      Hint(flag.help), "'\n");
    }
  }
  return script;
}

}  // namespace

std::string CompletionScript(std::string_view shell, const Commands& commands) {
  if (shell == "zsh") return Zsh(commands);
  return shell == "fish" ? Fish(commands) : Bash(commands);
}

}  // namespace tf2onnx
