"""Measurements of this machine."""

import os
import platform
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median


@dataclass(frozen=True)
class Rate:
    """Operations a second: the median of several batches, and their range."""

    median: float
    low: float
    high: float


def seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def rate(operation: Callable[[], object], *, batches: int = 5, batch_seconds: float = 0.04) -> Rate:
    def batch() -> float:
        start, done = time.perf_counter(), 0
        while (elapsed := time.perf_counter() - start) < batch_seconds or not done:
            operation()
            done += 1
        return done / elapsed

    operation()
    rates = [batch() for _ in range(batches)]
    return Rate(median(rates), min(rates), max(rates))


def machine() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.+)", cpuinfo.read_text()) if cpuinfo.exists() else None
    processor = model[1] if model else platform.processor() or platform.machine()
    return (
        f"{processor}, {os.cpu_count()} cores, {platform.system()}, "
        f"Python {platform.python_version()}"
    )
