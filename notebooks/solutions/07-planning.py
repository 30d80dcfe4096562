"""Solutions to notebook 7."""

from pinfold import plan
from pinfold.teaching import check

# Cost rises with the load, so bisect.
load, too_much = 1e6, 1e9
while too_much > 1.005 * load:
    middle = (load * too_much) ** 0.5
    if plan(recoveries_per_year=middle).cost_usd <= 20_000:
        load = middle
    else:
        too_much = middle

print(check("budget", load))

# The two fleets differ by more than the devices' speeds: at a short epoch, audits weigh on both,
# but the quicker fleet does its own sooner and has fewer absentees in them.
print(check("break-even", plan(p99=150).cost_usd / plan(p99=150, device="yubihsm2").hsms))


def best_chance(counts, tries):
    return sum(sorted(counts.values(), reverse=True)[:tries]) / sum(counts.values())


print(check("likeliest-pins", best_chance))
