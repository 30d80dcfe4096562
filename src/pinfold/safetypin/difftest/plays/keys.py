"""Making puncturable keys, in slices or on demand."""

from pinfold.primitives.bloom_encryption import MAX_SLOTS_PER_TAG
from pinfold.safetypin import hsm_messages as m
from pinfold.safetypin.difftest import errands
from pinfold.safetypin.difftest.host import Host
from pinfold.safetypin.difftest.mangling import flipped


def rotate(host: Host) -> None:
    errands.rotate(host)


def make_a_slice(host: Host) -> None:
    """The next one, and then any that is made."""
    generation, made = host.state.keys.next_generation, host.trial.reference.slices_made
    host.tell(m.MakeSlots(generation, made))
    host.tell(m.MakeSlots(generation, host.dice.randint(0, made)))


def make_slices_out_of_turn(host: Host) -> None:
    generation, made = host.state.keys.next_generation, host.trial.reference.slices_made
    host.tell(m.MakeSlots(generation, made + 1))
    for off in (-1, 1):
        host.tell(m.MakeSlots(generation + off, made))
    host.tell(m.MakeSlots(generation, m.slices_in(host.state.parameters)))


def make_one_slice_too_many(host: Host) -> None:
    generation, slices = host.state.keys.next_generation, m.slices_in(host.state.parameters)
    for number in range(host.trial.reference.slices_made, slices + 1)[:17]:
        host.tell(m.MakeSlots(generation, number))


def activate_out_of_turn(host: Host) -> None:
    for ahead in (-2, -1, 1, 2**31):
        host.tell(m.Activate((host.state.keys.next_generation + ahead) % 2**32))


def activate_again(host: Host) -> None:
    """Before the next key is begun, and after."""
    errands.rotate(host)
    generation = host.state.keys.next_generation
    for request in (m.Activate(generation - 1), m.MakeSlots(generation, 0)) * 2:
        host.tell(request)


def activate_an_unfinished_key(host: Host) -> None:
    generation, slices = host.state.keys.next_generation, m.slices_in(host.state.parameters)
    for number in range(host.trial.reference.slices_made, slices - 1)[:16]:
        host.tell(m.MakeSlots(generation, number))
    host.tell(m.Activate(generation))


def derive_slots(host: Host) -> None:
    """In any order and with repeats, and some that have been punctured."""
    state, newest = host.state, host.state.keys.next_generation - 1
    known = [0, state.parameters.slots - 1, *host.slot_keys[newest]]
    for count in (0, 1, 16, MAX_SLOTS_PER_TAG, 5):
        slots = tuple(
            host.dice.choice([*known, host.dice.randrange(state.parameters.slots)])
            for _ in range(count)
        )
        host.tell(m.DeriveKeys(slots, host.stored_blocks(newest, slots)))
    for generation in range(newest - len(state.keys.kept), newest + 2):
        host.tell(m.DeriveBlocks(generation, slots, host.stored_blocks(generation, slots)))


def derive_from_bad_blocks(host: Host) -> None:
    newest, past = host.state.keys.next_generation - 1, (host.state.parameters.slots,)
    blocks = host.stored_blocks(newest, (0,))
    host.tell(m.DeriveKeys(past, host.stored_blocks(newest, past)))
    for miscounted in (blocks[1:], (*blocks, b"")):
        host.tell(m.DeriveKeys((0,), miscounted))
    host.tell(m.DeriveBlocks(newest, (0,), (flipped(blocks[0] or b"\0", host.dice), *blocks[1:])))
