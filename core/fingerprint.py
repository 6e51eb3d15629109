"""Short, stable names for content."""

import hashlib
import json


def fingerprint(*parts: object) -> str:
    """A name that changes whenever the parts, which JSON must be able to hold, change."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]
