#!/usr/bin/env bash
# Puts the command and its libraries into build/wheel, and prints the symbol versions they need.
set -euo pipefail
source "$(dirname "$0")/environments.sh"

build release tf2onnx-cpp
export PATH=$build_env/bin:$PATH
cd "$root"
rm -rf build/wheel
cmake --install build/release --component wheel --prefix "$root/build/wheel" --strip >&2
LC_ALL=C "$(uname -m)-conda-linux-gnu-readelf" --version-info build/wheel/{bin,libexec/*}/*
