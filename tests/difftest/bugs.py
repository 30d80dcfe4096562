"""Bugs to plant in a copy of the firmware: the file, the right text, and the wrong."""

BUGS = {
    # A skipped check
    "no log proof": ("admission.c", "REQUIRE(LOGGED,", "REQUIRE(LOGGED, n ||"),
    "any endorsement": (
        "admission.c",
        "is_endorsed(c, entry))",
        "is_endorsed(c, entry) || c->endorsements)",
    ),
    "repeats in a cluster": ("admission.c", "&& has_no_repeats(c)", "&& (has_no_repeats(c) || n)"),
    "only neighbours compared": ("admission.c", "j = 0; j < i; j++", "j = i - !!i; j < i; j++"),
    "a guess before the series": ("admission.c", "c->period >= c->first_period && ", ""),
    "two successors": ("auditor.c", "    TRY(check_signable(&audit.update));\n", ""),
    "any first chunk": ("auditor.c", "(index != 0 || pf_same32(c->before, u->old)) &&", ""),
    "an entry rewritten": ("merkle.c", " || shared == BITS)", ")"),
    "a backup read as a salt": ("decryptor.c", "role == ROLE_SALT", "role != ROLE_ESCROW"),
    "a short comparison": (
        "symmetric.c",
        "i < 16; i++)\n        diff",
        "i < 15; i++)\n        diff",
    ),
    "the longer form of a number": ("pack.c", "number(r, 1, 0x80)", "number(r, 1, 0)"),
    # Off by one
    "a guess too many": ("admission.c", "first < c->guesses", "first <= c->guesses"),
    "a signer too few": ("auditor.c", "config->hsms >= (", "config->hsms + 1 >= ("),
    "an absentee twice": ("auditor.c", "least_next = seats[i] + 1", "least_next = seats[i]"),
    "an audit rounded down": ("auditor.c", "u.chunks + hsms - 1) / hsms", "u.chunks + 1) / hsms"),
    "a slice too many": (
        "key_maker.c",
        "number < slices_in_a_key()",
        "number <= slices_in_a_key()",
    ),
    "an old key kept": ("key_tree.c", "keys->count >= most", "keys->count > most"),
    # A reused key
    "one key for both uses": (
        "membership.c",
        "pf_random_scalar(made.secrets.signing, pf_p256_order)",
        "memcpy(made.secrets.signing, made.secrets.encryption, 32)",
    ),
    "the next root kept": ("key_tree.c", "    pf_new_root(&keys->next_root);\n", ""),
    "the old root after a puncture": (
        "decryptor.c",
        "    pf_state.keys = prepared.keys_after;\n",
        "",
    ),
    "a fixed nonce": ("decryptor.c", "pf_random(answer->sealed,", "memset(answer->sealed, 0,"),
    # A wrong byte order
    "a tree's nonce": ("key_tree.c", "(nonce + 8, node)", "(nonce + 8, __builtin_bswap32(node))"),
    "a seat in a tag": (
        "decryptor.c",
        "WORD(pf_state.index)",
        "WORD(__builtin_bswap32(pf_state.index))",
    ),
    "a scalar for BLS": ("bls.c", "secret[31 - i]", "secret[i]"),
    "bits in the log": ("merkle.c", "(7 - depth % 8)", "(depth % 8)"),
    # Memory and flash
    "a signature not stored": (
        "auditor.c",
        "u->outcome, 32);\n        pf_state_save();",
        "u->outcome, 32);",
    ),
    "a puncture that outlives a rotation": ("key_maker.c", "pf_decryptor_forget();", ""),
    "an audit that outlives a reboot": ("hsm.c", "    pf_auditor_forget();\n", ""),
    "a record written in two steps": (
        "store.c",
        "    const uint8_t *old = live_page();\n",
        "    if (value.size)\n        pf_store_write(record, SPAN(pf_zeros, 0));\n"
        "    const uint8_t *old = live_page();\n",
    ),
}
