"""The paper's Table 1, as it is printed. Our `plain` scheme stands for its dm-crypt."""

SCHEMES = ("plain", "eraser", "holepunch")
NAMES = {"plain": "plain", "eraser": "ERASER", "holepunch": "Holepunch"}

FILES_A_SECOND = {
    "Sequential create": (61_605, 57_759, 56_785),
    "Sequential stat": (95_997, 87_748, 84_363),
    "Sequential delete": (62_454, 46_370, 45_716),
    "Random create": (61_974, 58_104, 56_993),
    "Random stat": (98_583, 88_575, 86_965),
    "Random delete": (49_755, 40_345, 35_210),
}
CAT, RM, KERNEL = "cat each file", "rm each file", "Build Linux"
COMMAND_FILES = 10_000
SECONDS = {
    CAT: (12.76, 12.64, 12.15),
    RM: (12.55, 12.8, 12.64),
    KERNEL: (3276.22, 3246.71, 3255.52),
}
TESTS = (*FILES_A_SECOND, *SECONDS)


def values(test: str) -> dict[str, float]:
    return dict(zip(SCHEMES, FILES_A_SECOND.get(test) or SECONDS[test], strict=True))


def speed_ratio(test: str, values: dict[str, float], scheme: str, baseline: str) -> float:
    """Above 1 if the scheme is the faster, whether the test gives rates or times."""
    ratio = values[scheme] / values[baseline]
    return 1 / ratio if test in SECONDS else ratio


def percent_slower(test: str, values: dict[str, float]) -> float:
    """Holepunch than ERASER."""
    return 100 * (1 - speed_ratio(test, values, "holepunch", "eraser"))
