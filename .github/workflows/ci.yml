name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - uses: actions/cache@v4
        with:
          path: ~/.cache/tf2onnx-cpp/ccache
          key: ccache-${{ github.sha }}
          restore-keys: ccache-
      - run: .ci/run --without-corpus
        env:
          TF2ONNX_CPP_INSTALLER: python3
      - run: tools/package
      - uses: actions/upload-artifact@v4
        with:
          name: packages
          path: dist/
          if-no-files-found: error
