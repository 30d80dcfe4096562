"""Builds each target that is named, and prints the path of its file."""

import sys

from pinfold.errors import PinfoldError
from pinfold_backends.firmware.build import build

if __name__ == "__main__":
    try:
        for target in sys.argv[1:] or ["host"]:
            print(build(target))
    except PinfoldError as error:
        sys.exit(str(error))
