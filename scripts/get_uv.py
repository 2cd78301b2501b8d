"""Put a working uv at .tools/uv in the project folder given as the only argument.

This runs before anything is installed, so it keeps to the standard library of Python 3.6.
"""

import hashlib
import io
import platform
import re
import shutil
import subprocess
import sys
import tempfile
import urllib.parse
import urllib.request
import zipfile
from pathlib import Path

OLDEST_VERSION = (0, 9)
FETCHED_VERSION = "0.14.1"
INDEX = "https://pypi.org/simple/uv/"


def works(uv: Path, project: Path) -> bool:
    """Whether `uv` is recent enough and runs in the project folder, where a shim may not."""
    try:
        banner = subprocess.check_output([uv, "--version"], cwd=project, stderr=subprocess.DEVNULL)
    except (OSError, subprocess.CalledProcessError):
        return False
    version = re.match(rb"uv (\d+)\.(\d+)", banner)
    return version is not None and tuple(map(int, version.groups())) >= OLDEST_VERSION


def fetch_with_pip(destination: Path) -> bool:
    """Try pip first, as it knows the user's mirror, proxy and certificates."""
    command = [sys.executable, "-m", "pip", "download", "--only-binary=:all:", "--no-deps"]
    command += ["--dest", str(destination), "uv==" + FETCHED_VERSION]
    return subprocess.call(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) == 0


def fetch_without_pip() -> bytes:
    """Download this machine's wheel from PyPI. The musl builds are static and suit any Linux."""
    system = "macosx" if sys.platform == "darwin" else "musllinux"
    name = rf"uv-{re.escape(FETCHED_VERSION)}-[\w.-]*{system}_\d+_\d+_{platform.machine()}[\w.]*"
    with urllib.request.urlopen(INDEX, timeout=60) as page:
        link = re.search(rf'href="([^"]*{name})#sha256=(\w+)"', page.read().decode())
    if link is None:
        raise OSError("PyPI has no build for " + platform.platform())
    with urllib.request.urlopen(urllib.parse.urljoin(INDEX, link[1]), timeout=60) as download:
        wheel = download.read()
    if hashlib.sha256(wheel).hexdigest() != link[2]:
        raise OSError("the download does not match its checksum")
    return wheel


def fetch(uv: Path) -> None:
    with tempfile.TemporaryDirectory(dir=str(uv.parent)) as name:
        scratch = Path(name)
        if fetch_with_pip(scratch):
            wheel = next(scratch.glob("uv-*.whl")).read_bytes()
        else:
            wheel = fetch_without_pip()
        program = scratch / "uv"
        with zipfile.ZipFile(io.BytesIO(wheel)) as archive:
            program.write_bytes(archive.read(f"uv-{FETCHED_VERSION}.data/scripts/uv"))
        program.chmod(0o755)
        program.replace(uv)


def main(project: Path) -> None:
    uv = project / ".tools" / "uv"
    if works(uv, project):
        return
    uv.parent.mkdir(exist_ok=True)
    if uv.is_symlink() or uv.exists():
        uv.unlink()
    installed = shutil.which("uv")
    if installed and works(Path(installed), project):
        uv.symlink_to(installed)
        return
    print(f"Fetching uv {FETCHED_VERSION} into {uv.parent}", file=sys.stderr)
    try:
        fetch(uv)
    except OSError as error:
        sys.exit(f"Could not fetch uv: {error}. Install it (https://docs.astral.sh/uv/) and retry.")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
