# shellcheck shell=bash
# Sourced by the checks of pretrained models: installs transformers, and builds the converter.

# The last transformers with TensorFlow classes needs the older TensorFlow.
export TF2ONNX_CPP_JUDGES=older
source "$(dirname "${BASH_SOURCE[0]}")/environments.sh"

requirements=$root/tools/requirements-pretrained.txt
pretrained_env=$(prefix_for pretrained "$root/tools/environment-dev.yml" \
  "$root/tools/requirements-dev.txt" "$judges" "$requirements")

# It sees the packages of the dev environment, so TensorFlow is installed once.
install_pretrained_environment() {
  "$dev_env/bin/python" -m venv --system-site-packages "$1"
  "$1/bin/python" -m pip install --quiet --requirement "$requirements"
}

need_dev_environment
install_once "$pretrained_env" install_pretrained_environment
build release tf2onnx-cpp
