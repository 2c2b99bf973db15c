"""Keys under which a result is kept for as long as all that it rests on is unchanged."""

import hashlib


def key_of(*behind: object) -> str:
    return hashlib.sha256(repr(behind).encode()).hexdigest()
