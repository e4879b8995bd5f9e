"""Bring the manifest and the arrays of an earlier format version up to the next."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Manifest = dict[str, Any]
Members = dict[str, NDArray[Any]]


def _from_version_1(manifest: Manifest, arrays: Members) -> None:
    """Describe the structure as a list of factors, each with its own arrays."""
    structure = manifest["structure"]
    words = "forest_words" if "emission" in structure["roles"] else "flat_words"
    factors = {words: {"num_concepts": structure.pop("num_concepts")}}
    renamed = {"forest/": f"factors/{words}/", "soft_links/": "factors/soft_links/"}
    prior = {"num_topics": structure["num_topics"]}
    if links := structure.pop("soft_links", None):
        factors["soft_links"] = prior | links
        arrays["soft_links/pairs"] = np.zeros((0, 2), np.int64)
    else:
        factors["shared_prior"] = prior
        arrays["factors/shared_prior/rows"] = arrays["groups"][:0]
    if "chi" in structure["roles"]:
        factors["languages"] = {}
    if scale := structure.pop("response", None):
        factors["response"] = scale
        arrays["factors/response/values"] = arrays.pop("responses")
    for old, new in renamed.items():
        for name in [name for name in arrays if name.startswith(old)]:
            arrays[new + name.removeprefix(old)] = arrays.pop(name)
    structure["factors"] = factors
    manifest.setdefault("start", "auto")
    manifest["sampler"] = "collapsed"
    manifest["sums"] = [{"blocks": [], "draws": []} for _ in manifest["generators"]]
    manifest["moves"], manifest["attempts"] = [], [{} for _ in manifest["generators"]]
    manifest |= {"until": None, "topic_names": [], "named_chain": None, "hold_back": 0.0}
    arrays["held_pairs"] = np.zeros((0, 2), np.int64)


def _from_version_2(manifest: Manifest, arrays: Members) -> None:
    """Give a retired sampler's chains to its successor, which has the same state."""
    if manifest["sampler"] == "collapsed-0.1":
        manifest["sampler"] = "collapsed"
    manifest["reference_chain"] = None
    if prior := manifest["structure"]["factors"].get("feature_prior"):
        prior |= {"hides_held_out": False, "revision": ""}


MIGRATIONS: dict[int, Callable[[Manifest, Members], None]] = {
    1: _from_version_1,
    2: _from_version_2,
}
"""By the version that each one starts from. They change their arguments in place."""
