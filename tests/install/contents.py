"""Building the wheel and the sdist, and comparing what they hold with the checkout."""

import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

# Where each folder of the checkout lies in the wheel.
_PLACES = {
    "src/": "",
    "backends/": "",
    "experiments/": "",
    "notebooks/": "pinfold/teaching/notebooks/",
    "firmware_shim/": "pinfold_backends/firmware/firmware_shim/",
}


def build(out):
    """The wheel and the sdist."""
    command = [sys.executable, "-m", "hatchling", "build", "--directory", out]
    subprocess.run(command, cwd=ROOT, check=True, capture_output=True)
    return next(out.glob("*.whl")), next(out.glob("*.tar.gz"))


def faults(wheel, sdist):
    """Each must hold all of its files that git tracks, and none that git ignores."""
    tracked = {name for name in _listed("--cached") if (ROOT / name).exists()}
    allowed = tracked | _listed("--others", "--exclude-standard")
    with zipfile.ZipFile(wheel) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    own = {name for name in files if ".dist-info/" in name}
    yield from _compared("wheel", files, _in_wheel(tracked), _in_wheel(allowed) | own)
    with tarfile.open(sdist) as archive:
        files = {each.name.partition("/")[2]: archive.extractfile(each).read() for each in archive}
    wanted = {name for name in tracked if not name.startswith(".")}
    yield from _compared("sdist", files, wanted, allowed | {"PKG-INFO"})


def _listed(*options):
    names = subprocess.check_output(["git", "ls-files", "-z", *options], cwd=ROOT)
    return set(names.decode().split("\0")[:-1])


def _in_wheel(names):
    return {
        place + name.removeprefix(folder)
        for name in names
        for folder, place in _PLACES.items()
        if name.startswith(folder)
    }


def _compared(kind, files, wanted, allowed):
    yield from (f"the {kind} lacks {name}" for name in sorted(wanted - files.keys()))
    yield from (f"the {kind} should not hold {name}" for name in sorted(files.keys() - allowed))
    here = b"%s/src/pinfold" % bytes(ROOT), b"%s/.cache" % bytes(Path.home())
    for name, data in files.items():
        if any(path in data for path in here):
            yield f"{name} in the {kind} holds a path of this machine"
