# shellcheck shell=bash
# Sourced after environments.sh: skips a check that has passed before with the same inputs.

# digest_of PATH...: of the names, modes and content of the files, and of the pinned environments.
digest_of() {
  local files=(-name __pycache__ -prune -o -type f)
  {
    echo "$build_env $dev_env $older_runtime" &&
      find -L "$@" "${files[@]}" -printf '%m %p\n' | sort &&
      find -L "$@" "${files[@]}" -print0 | sort -z | xargs -0 sha256sum
  } | sha256sum
}

# unless_passed INPUT... -- COMMAND...
unless_passed() {
  local inputs=() before stamp
  while [[ $1 != -- ]]; do
    inputs+=("$1")
    shift
  done
  shift
  before=$(digest_of "${inputs[@]}")
  stamp=$cache/passed/step-$(sha256sum <<<"$before $*" | cut -c1-64)
  if [[ -e $stamp ]]; then
    echo "Skipped, as it has passed with the same inputs: $*"
    return
  fi
  "$@" || return
  # No stamp if an input was edited meanwhile, or if a variable chose another binary or other tests.
  local overrides=${TF2ONNX_CPP_BINARY:-}${PYTEST_ADDOPTS:-}${GTEST_FILTER:-}
  if [[ -z $overrides && $(digest_of "${inputs[@]}") == "$before" ]]; then
    mkdir -p "$cache/passed"
    touch "$stamp"
  fi
}
