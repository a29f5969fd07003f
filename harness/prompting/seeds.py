"""Randomness that depends on the seed, the trial and the item, never on the order of work."""

import hashlib


def derive_seed(*parts: object) -> int:
    """A positive number that fits the signed 32 bits which servers accept."""
    digest = hashlib.blake2b(repr(parts).encode(), digest_size=8).digest()
    return int.from_bytes(digest) % (2**31 - 1) + 1
