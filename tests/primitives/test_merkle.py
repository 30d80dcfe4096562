from base64 import b64decode

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from pinfold.engines import new_engine
from pinfold.errors import InputError
from pinfold.primitives import merkle_list
from pinfold.primitives.merkle_dictionary import (
    EMPTY,
    Dictionary,
    Entry,
    Insertion,
    does_extend,
    does_include,
)
from support import flip, vectors

# Small numbers share long prefixes, which exercises the deepest parts of the trie.
identifiers = st.binary(min_size=32, max_size=32) | st.integers(0, 9).map(lambda n: n.to_bytes(32))
entries = st.lists(identifiers, unique=True, max_size=12).map(
    lambda chosen: [Entry(identifier, identifier[::-1]) for identifier in chosen]
)


def test_list_proofs_match_rfc_6962(engine):
    cases = vectors("rfc6962/inclusion.json")
    assert {case["wantErr"] for case in cases.values()} == {True, False}
    for name, case in cases.items():
        root, leaf = b64decode(case["root"] or ""), b64decode(case["leafHash"] or "")
        proof = tuple(map(b64decode, case["proof"] or []))
        valid = merkle_list.verify(engine, root, case["treeSize"], case["leafIdx"], leaf, proof)
        assert valid != case["wantErr"], name


@pytest.mark.parametrize("size", [1, 2, 3, 5, 8, 13, 41])
def test_a_list_proof_holds_at_its_own_index_only(engine, rng, size):
    leaves = [rng(32) for _ in range(size)]
    tree = merkle_list.MerkleList(engine, leaves)
    for index, leaf in enumerate(leaves):
        proof = tree.prove(index)
        places = range(-1, size + 1)
        fits = [at for at in places if merkle_list.verify(engine, tree.root, size, at, leaf, proof)]
        assert fits == [index]


@given(entries)
def test_the_dictionary_includes_just_what_was_put_in(entries):
    engine = new_engine()
    log = Dictionary(engine).extended(entries)
    assert log.digest() == Dictionary(engine).extended_with_proof(entries[::-1])[0].digest()
    for entry in entries:
        proof = log.prove_includes(entry)
        assert does_include(engine, log.digest(), entry, proof)
        for other in (Entry(entry.identifier, flip(entry.value)), Entry(b"?" * 32, entry.value)):
            assert log.prove_includes(other) is None
            assert not does_include(engine, log.digest(), other, proof)


@given(entries, st.integers(0, 12))
def test_extension_proofs_are_complete_and_tight(entries, kept):
    engine = new_engine()
    old = Dictionary(engine).extended(entries[:kept])
    new = Dictionary(engine).extended(entries)
    proof = old.prove_extends(new)
    assert len(proof) == len(entries[kept:])
    assert does_extend(engine, old.digest(), new.digest(), proof)
    if proof:
        assert not does_extend(engine, old.digest(), new.digest(), proof[1:])
        assert not does_extend(engine, new.digest(), old.digest(), proof)
        assert new.prove_extends(old) is None


def test_no_proof_rewrites_an_entry(engine, rng):
    entries = [Entry(rng(32), rng(32)) for _ in range(9)]
    victim, forged = entries[0], Entry(entries[0].identifier, rng(32))
    old = Dictionary(engine).extended(entries)
    new = Dictionary(engine).extended([forged, *entries[1:]])
    assert old.prove_extends(new) is None
    with pytest.raises(InputError, match="only once"):
        old.extended([forged])
    siblings = old.prove_includes(victim)
    for neighbour in (None, victim, entries[1]):
        proof = (Insertion(forged, siblings, neighbour),)
        assert not does_extend(engine, old.digest(), new.digest(), proof)


def test_no_proof_drops_a_neighbour(engine):
    first, second = Entry(bytes(32), bytes(32)), Entry(b"\1" * 32, bytes(32))
    old = Dictionary(engine).extended([first])
    (honest,) = old.prove_extends(old.extended([second]))
    alone = Dictionary(engine).extended([second]).digest()
    for insertion in (honest, replace(honest, neighbour=None)):
        assert not does_extend(engine, old.digest(), alone, (insertion,))
    assert not does_include(engine, EMPTY, first, ())
