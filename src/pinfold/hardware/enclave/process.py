"""The host's end of an enclave."""

import subprocess
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol

from pinfold.common.randomness import Random
from pinfold.errors import DeviceUnavailable
from pinfold.hardware.enclave.inside import PLATFORM_CALLS, Platform, Program
from pinfold.hardware.enclave.pipe import Pipe


class Enclave(Protocol):
    def call(self, name: str, *arguments: object) -> Any:
        """After any error, close the enclave and start another."""

    def close(self) -> None: ...


class EnclaveProcess:
    """Runs an image, which the caller must trust. It can call only the host's `ocalls`."""

    def __init__(
        self, image: Path, platform: Platform, host: object, ocalls: Iterable[str]
    ) -> None:
        self._offered = {f"platform.{name}": getattr(platform, name) for name in PLATFORM_CALLS}
        self._offered |= {f"host.{name}": getattr(host, name) for name in ocalls}
        self.process = subprocess.Popen(
            [sys.executable, image.absolute()],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,  # Ctrl-C is for the host
        )
        assert self.process.stdin
        assert self.process.stdout
        self._pipe = Pipe(self.process.stdout, self.process.stdin)

    def call(self, name: str, *arguments: object) -> Any:
        try:
            return self._pipe.call(name, arguments, self._offered)
        except EOFError:
            raise DeviceUnavailable("the enclave has stopped") from None

    def close(self) -> None:
        self.process.kill()
        with suppress(BrokenPipeError), self.process:
            pass


class EnclaveHere:
    """The same program in this process, where a run replays from a seed and can be watched."""

    def __init__(
        self, make: Callable[..., Program], platform: Platform, host: object, rng: Random
    ) -> None:
        self.program = make(platform, host, rng)

    def call(self, name: str, *arguments: object) -> Any:
        return {each: getattr(self.program, each) for each in self.program.ECALLS}[name](*arguments)

    def close(self) -> None:
        pass
