"""The models, applied to the inputs. Every item that needs a quantity gets it from here."""

import warnings
from dataclasses import asdict, replace

from pinfold.errors import InputError
from pinfold.models import cost, metering, prototype, rotation
from pinfold.models.devices import SAFENET_A700, SOLOKEY, YUBIHSM2, Device, Rates, rates_of
from pinfold.models.fleet import simulation
from pinfold.models.fleet.scenario import Scenario
from pinfold.safetypin import odds
from pinfold.safetypin.parameters import default_threshold
from pinfold_experiments.safetypin.inputs import Inputs

DESIGNS = ("paper", "pinfold")


def rates(inputs: Inputs) -> Rates:
    """A device replaces the SoloKey's rates, apart from any that were set."""
    given = Rates(
        pairing=inputs.pairing_rate,
        ecdsa_verify=inputs.ecdsa_rate,
        elgamal_decrypt=inputs.elgamal_rate,
        multiply=inputs.multiply_rate,
        hmac=inputs.hmac_rate,
        aes_block=inputs.aes_rate,
        round_trip=inputs.usb_rate,
    )
    if inputs.device is None:
        return given
    changed = dict(asdict(given).items() - asdict(Rates()).items())
    return replace(rates_of(inputs.device), **changed)


def devices(inputs: Inputs) -> list[Device]:
    price = inputs.solokey_usd
    if inputs.device and price == SOLOKEY.price_usd:
        price = inputs.device.price_usd
    return [
        replace(SOLOKEY, price_usd=price),
        replace(YUBIHSM2, price_usd=inputs.yubihsm2_usd),
        replace(SAFENET_A700, price_usd=inputs.safenet_usd),
    ]


def threshold(inputs: Inputs) -> int:
    return inputs.threshold or default_threshold(inputs.cluster)


def metered(inputs: Inputs, cluster: int, slots: int, generations: int = 1) -> metering.Run:
    k, entries = inputs.slots_per_tag, inputs.log_entries
    return metering.recovery(cluster, slots, k, entries, inputs.seed, generations)


def recovery_parts(inputs: Inputs, design: str, cluster: int) -> dict[str, float]:
    """Seconds by phase. The HSMs work in parallel, so this is the slowest of them."""
    price = rates(inputs)
    if design == "paper":
        return price.by_phase(_prototype_recovery(inputs))
    return price.by_phase(max(metered(inputs, cluster, inputs.slots).hsms, key=price.seconds))


def _prototype_recovery(inputs: Inputs) -> dict[str, prototype.Work]:
    return prototype.recovery(inputs.slots, inputs.slots_per_tag, inputs.log_entries)


def prototype_audit_seconds(inputs: Inputs, hsms: int, insertions: float) -> float:
    work = prototype.audit(insertions / hsms, inputs.prototype_chunks, inputs.log_entries)
    return rates(inputs).price(work).total


def key_cycle(inputs: Inputs) -> rotation.KeyCycle:
    """A SoloKey under the paper's design."""
    return rotation.KeyCycle(
        punctures=odds.nominal_capacity(inputs.slots, inputs.slots_per_tag),
        keygen=inputs.slots / rates(inputs).in_batches().multiply,
        recovery=rates(inputs).seconds(_prototype_recovery(inputs)),
        audit=prototype_audit_seconds(inputs, inputs.hsms, inputs.insertions),
        epoch=inputs.epoch_seconds,
    )


def shares_per_second(inputs: Inputs, device: Device) -> float:
    if inputs.device and device.name != SOLOKEY.name:  # the others scale from the real SoloKey
        inputs = replace(inputs, device=None)
    return cost.scaled_rate(key_cycle(inputs).shares_per_second, device)


def fleet_size(inputs: Inputs, device: Device) -> int:
    rate = shares_per_second(inputs, device)
    return cost.fleet_size(inputs.recoveries_per_year, inputs.cluster, rate)


def solokey(inputs: Inputs) -> Device:
    return replace(SOLOKEY, measured=tuple(asdict(rates(inputs)).items()))


def scenario(inputs: Inputs, device: Device, hsms: int) -> Scenario:
    """The paper's design, with every effect on."""
    return replace(
        Scenario.of({"design": "paper"}),
        recoveries_per_year=inputs.recoveries_per_year,
        device=device,
        hsms=hsms,
        cluster=inputs.cluster,
        slots=inputs.slots,
        slots_per_tag=inputs.slots_per_tag,
        f_live=inputs.f_live,
        seed=inputs.seed,
    )


def simulated(scenario: Scenario) -> simulation.Simulation | None:
    """None if changed inputs overload the fleet or the simulator. The rest can still be drawn."""
    try:
        return simulation.run(scenario)
    except InputError as error:
        warnings.warn(f"a simulation is left out: {error}", stacklevel=2)
        return None
