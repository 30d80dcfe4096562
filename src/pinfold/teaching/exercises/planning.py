"""The exercises on planning a deployment."""

from random import Random

from pinfold.models.devices import YUBIHSM2
from pinfold.models.pin_space import PinSpace
from pinfold.models.planner.plan import plan
from pinfold.teaching.checking import Wrong, call, exercise, expect_near, number

_BUDGET = 20_000


@exercise("budget")
def _budget(answer: object) -> str:
    load = number(answer)
    if (cost := plan(recoveries_per_year=load).cost_usd) > _BUDGET:
        raise Wrong(f"that load costs ${cost:,.0f}")
    if plan(recoveries_per_year=1.02 * load).cost_usd <= _BUDGET:
        raise Wrong(f"that costs ${cost:,.0f}, and 2% more would still fit. Try bisection")
    return f"That is about {load / cost:,.0f} recoveries a year for each dollar, paid once."


@exercise("break-even")
def _break_even(answer: object) -> str:
    truth = plan(p99=150).cost_usd / plan(p99=150, device=YUBIHSM2).hsms
    hint = "The number of HSMs does not depend on their price, and is not simply in ratio to speed."
    expect_near(answer, truth, 0.02 * truth, "in dollars", hint)
    return (
        f"It costs {YUBIHSM2.price_usd / truth:.0f} times that, so speed alone does not pay for it."
    )


@exercise("likeliest-pins")
def _likeliest_pins(answer: object) -> str:
    rng = Random(0)
    counts = {f"{pin:04}": int(rng.paretovariate(1.2)) for pin in range(10_000)}
    total = sum(counts.values())
    space = PinSpace(
        len(counts), tuple((n / total, 1) for n in sorted(counts.values(), reverse=True))
    )
    for tries in (1, 10, 104):
        hint = "A thief knows the counts too, and chooses which PINs to test."
        expect_near(
            call(answer, dict(counts), tries),
            space.chance(tries),
            1e-6,
            f"for tries = {tries}",
            hint,
        )
    return "No number of HSMs helps a user whose PIN is among the first few."
