# shellcheck shell=bash
# Sourced after environments.sh: the real ONNX models that `export` is checked and measured on.

export_env=$(prefix_for export "$root"/tools/{environment-export.yml,requirements-export.txt})
onnx_models=$(prefix_for onnx-models "$root/tools/make_onnx_models.py")

install_export_environment() {
  install_packages "$1" "$root/tools/environment-export.yml"
  "$1/bin/python" -m pip install --quiet --root-user-action=ignore \
    --requirement "$root/tools/requirements-export.txt"
}

make_onnx_models() { "$export_env/bin/python" "$root/tools/make_onnx_models.py" "$1"; }

need_onnx_models() {
  install_once "$export_env" install_export_environment
  install_once "$onnx_models" make_onnx_models
}
