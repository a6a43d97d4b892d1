"""Install conda-forge packages with nothing but Python 3.

install_with_rattler.py CACHE PREFIX SPEC...
"""

from __future__ import annotations

import asyncio
import hashlib
import html
import importlib
import importlib.util
import io
import os
import platform
import re
import subprocess
import sys
import tempfile
import urllib.parse
import urllib.request
import zipfile
from pathlib import Path

RATTLER_VERSION = "0.30.0"


def unpack_wheel_from_index(target: Path) -> None:
    """For a Python without pip, such as Debian's bare python3."""
    index = os.environ.get("PIP_INDEX_URL", "https://pypi.org/simple").rstrip("/") + "/py-rattler/"
    with urllib.request.urlopen(index) as response:
        links = re.findall(r'href="([^"#]+)#sha256=(\w+)"', response.read().decode())
    wanted = rf"py_rattler-{re.escape(RATTLER_VERSION)}-.*abi3-manylinux.*{platform.machine()}\.whl"
    for link, digest in links:
        if re.search(wanted, link):
            url = urllib.parse.urljoin(index, html.unescape(link))
            with urllib.request.urlopen(url) as response:
                wheel = response.read()
            if hashlib.sha256(wheel).hexdigest() != digest:
                sys.exit(f"error: {url} arrived damaged; run the command again")
            zipfile.ZipFile(io.BytesIO(wheel)).extractall(target)
            return
    sys.exit(f"error: {index} has no py-rattler {RATTLER_VERSION} for this machine; use micromamba")


def fetch_rattler(cache: Path) -> Path:
    folder = cache / f"py-rattler-{RATTLER_VERSION}"
    if not folder.exists():
        with tempfile.TemporaryDirectory(dir=cache) as scratch:
            target = Path(scratch) / "site"
            if importlib.util.find_spec("pip"):
                pip = [sys.executable, "-m", "pip", "install", "--quiet", "--target", str(target)]
                quiet = {**os.environ, "PIP_ROOT_USER_ACTION": "ignore"}
                subprocess.run([*pip, f"py-rattler=={RATTLER_VERSION}"], check=True, env=quiet)
            else:
                unpack_wheel_from_index(target)
            target.rename(folder)
    return folder


async def install(cache: Path, prefix: Path, specs: list[str]) -> None:
    sys.path.insert(0, str(fetch_rattler(cache)))
    rattler = importlib.import_module("rattler")
    records = await rattler.solve(
        ["conda-forge"],
        specs,
        gateway=rattler.Gateway(cache_dir=cache / "repodata"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(
        records, prefix, cache_dir=cache / "packages", show_progress=sys.stderr.isatty()
    )


if __name__ == "__main__":
    asyncio.run(install(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:]))
