"""Solutions to notebook 8."""

from pinfold import reproduce
from pinfold.teaching import check

# A recovery does no multiplication of the generator. But a new key takes one for each of its two
# million slots, which is over half of an HSM's life.
print(check("bottleneck", "multiply_rate"))


def solokeys(cluster):
    claims = reproduce("safetypin/table14", cluster=cluster).claims
    return next(claim.reproduced for claim in claims if claim.what == "SoloKey: fleet")


# The fleet is in proportion to the cluster.
print(check("largest-cluster", int(5000 / solokeys(40) * 40)))

figure = reproduce("safetypin/fig12", style="talk", cluster=60, yubihsm2_usd=100).figure
figure.axes[0].set_title("Even at $100, the YubiHSM 2 buys the least")
print(check("slide", figure))
