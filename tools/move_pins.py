"""Move each pin of a requirements file to the newest version that installs beside the others."""

import json
import re
import subprocess
import sys
from pathlib import Path

from packaging.utils import canonicalize_name

PIN = re.compile(r"^([\w.-]+)==\S+", re.MULTILINE)


def newest_versions(names: list[str]) -> dict[str, str]:
    resolve = ["install", "--quiet", "--dry-run", "--ignore-installed", "--report", "-", *names]
    report = json.loads(subprocess.check_output([sys.executable, "-m", "pip", *resolve]))
    chosen = (package["metadata"] for package in report["install"])
    return {canonicalize_name(each["name"]): each["version"] for each in chosen}


if __name__ == "__main__":
    path = Path(sys.argv[1])
    text = path.read_text()
    versions = newest_versions(PIN.findall(text))
    path.write_text(PIN.sub(lambda pin: f"{pin[1]}=={versions[canonicalize_name(pin[1])]}", text))
