# shellcheck shell=bash
# Sourced by the scripts in tools/: installs the pinned environments outside the checkout.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
cache=${TF2ONNX_CPP_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/tf2onnx-cpp}
python_path=$root/tests:$root/tools:$root/python

fail() {
  echo "error: $*" >&2
  exit 1
}

find_installer() {
  local name
  for name in micromamba mamba conda python3; do
    if command -v "$name" >/dev/null; then
      echo "$name"
      return
    fi
  done
  fail "the libraries are installed with micromamba, mamba, conda or python3: put one on PATH"
}

# install_packages PREFIX ENVIRONMENT_FILE
install_packages() {
  local specs installer
  mapfile -t specs < <(tr -d '\r' <"$2" | sed -n 's/^  - //p')
  installer=${TF2ONNX_CPP_INSTALLER:-$(find_installer)}
  echo "Installing ${2#"$root"/} into $1 with $installer"
  if [[ $(basename "$installer") == python* ]]; then
    "$installer" "$root/tools/lib/install_with_rattler.py" "$cache" "$1" "${specs[@]}"
  else
    "$installer" create --yes --quiet --prefix "$1" --override-channels --channel conda-forge \
      "${specs[@]}"
  fi
}

install_build_environment() { install_packages "$1" "$root/environment.yml"; }

install_dev_environment() {
  install_packages "$1" "$root/tools/environment-dev.yml"
  "$1/bin/python" -m pip install --quiet --root-user-action=ignore \
    --requirement "$root/tools/requirements-dev.txt" --requirement "$judges"
}

# Only what runs a model, as the older TensorFlow would double the time of a first test.
install_older_runtime() {
  "$dev_env/bin/python" -m venv "$1"
  "$1/bin/python" -m pip install --quiet --root-user-action=ignore \
    --constraint "$root/tools/judges-older.txt" numpy onnx onnxruntime onnxruntime-extensions
}

# The folder's name follows the pins, so changing one never damages another checkout's build.
prefix_for() {
  local name=$1
  shift
  echo "$cache/$name-$(cat "$@" | sha256sum | cut -c1-12)"
}

# install_once PREFIX FUNCTION: an interrupted install has no marker and starts again.
install_once() {
  [[ -e $1/.complete ]] && return
  mkdir -p "$cache"
  (
    flock 9
    if [[ ! -e $1/.complete ]]; then
      rm -rf "$1"
      "$2" "$1" >&2
      touch "$1/.complete"
    fi
  ) 9>"$1.lock"
}

build_env=$(prefix_for build "$root/environment.yml")
judges=$root/tools/judges-${TF2ONNX_CPP_JUDGES:-newest}.txt
[[ -f $judges ]] || fail "TF2ONNX_CPP_JUDGES is 'newest' or 'older', not '$TF2ONNX_CPP_JUDGES'"
dev_env=$(prefix_for dev "$root/tools/environment-dev.yml" "$root/tools/requirements-dev.txt" "$judges")
older_runtime=$(prefix_for older-runtime "$root/tools/judges-older.txt" <(echo "$dev_env"))

need_dev_environment() {
  install_once "$dev_env" install_dev_environment
  install_once "$older_runtime" install_older_runtime
  export TF2ONNX_CPP_OLDER_PYTHON=$older_runtime/bin/python ORT_DISABLE_TELEMETRY=1
}

# build PRESET [TARGET...]: prints nothing when there is nothing to do.
build() {
  local preset=$1 folder=$root/build/$1 environments=$build_env
  shift
  install_once "$build_env" install_build_environment
  if [[ $preset == sanitize ]]; then
    need_dev_environment
    environments+=" $dev_env"
  fi
  mkdir -p "$folder"
  (
    flock 9
    cd "$root"
    export TF2ONNX_CPP_ENV=$build_env TF2ONNX_CPP_DEV_ENV=$dev_env PATH=$build_env/bin:$PATH
    export CCACHE_DIR=$cache/ccache CCACHE_BASEDIR=$root
    export CCACHE_SLOPPINESS=pch_defines,time_macros
    if [[ $(cat "$folder/.environment" 2>/dev/null) != "$environments" ]]; then
      cmake --fresh --preset "$preset" --log-level=WARNING >&2
      echo "$environments" >"$folder/.environment"
    fi
    if [[ $(ninja -C "$folder" -n "$@") != *"no work to do"* ]]; then
      ninja -C "$folder" -j "$(nproc)" "$@" >&2
    fi
  ) 9>"$folder/.lock"
}
