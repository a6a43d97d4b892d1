"""The wheel's build backend: scikit-build-core, after a build with the pinned libraries."""

from __future__ import annotations

import os
import platform
import re
import subprocess
import sys
from pathlib import Path

from scikit_build_core import build
from scikit_build_core.build import (
    build_sdist,
    get_requires_for_build_sdist,
    get_requires_for_build_wheel,
)

__all__ = [
    "build_sdist",
    "build_wheel",
    "get_requires_for_build_sdist",
    "get_requires_for_build_wheel",
]


def stage() -> str:
    """Fills build/wheel, and returns what its files need of their libraries."""
    # Where no conda is on PATH, python3 installs the libraries, and this one will do.
    path = os.pathsep.join([os.environ.get("PATH", os.defpath), str(Path(sys.executable).parent)])
    result = subprocess.run(
        ["bash", "tools/lib/stage_wheel.sh"],
        env={**os.environ, "PATH": path},
        stdout=subprocess.PIPE,
        text=True,
    )
    if result.returncode != 0:
        sys.exit("error: the converter could not be built; the reason is above")
    return result.stdout


def platform_tag(needs: str) -> str:
    minor = max(map(int, re.findall(r"Name: GLIBC_2\.(\d+)", needs)))
    return f"manylinux_2_{minor}_{platform.machine()}"


def build_wheel(
    wheel_directory: str,
    config_settings: dict[str, list[str] | str] | None = None,
    metadata_directory: str | None = None,
) -> str:
    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        sys.exit("error: tf2onnx-cpp builds only on Linux on x86-64; see docs/install.md")
    settings = {"wheel.tags": f"py3-none-{platform_tag(stage())}", **(config_settings or {})}
    return str(build.build_wheel(wheel_directory, settings, metadata_directory))
