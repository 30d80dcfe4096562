"""What every enclave's host does: it stores blocks, and keeps the enclave running."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from pinfold.errors import StoreDamaged
from pinfold.hardware.block_store import BlockStore, Changes
from pinfold.hardware.enclave.process import Enclave


class Blocks:
    """The calls for storage."""

    def __init__(self, disk: BlockStore) -> None:
        self._disk = disk

    def get(self, name: str) -> bytes | None:
        with suppress(StoreDamaged):  # the enclave says what the loss means
            return self._disk.get(name)
        return None

    def keys(self, prefix: str) -> list[str]:
        return self._disk.keys(prefix)

    def write(self, changes: Changes) -> None:
        self._disk.write(changes)


class Keeper:
    """For one thread at a time. An enclave that fails is stopped, and the next call starts one."""

    def __init__(self, launch: Callable[[], Enclave]) -> None:
        self._launch = launch
        self.enclave: Enclave | None = None
        self.greeting: Any = None  # its answer to `initialize`

    def start(self) -> None:
        if not self.enclave:
            self.enclave = self._launch()
            self.greeting = self.call("initialize")

    def call(self, name: str, *arguments: object) -> Any:
        self.start()
        assert self.enclave
        try:
            return self.enclave.call(name, *arguments)
        except BaseException:
            self.stop()
            raise

    def stop(self) -> None:
        if self.enclave:
            self.enclave.close()
        self.enclave = None
