"""A chain between slices of work, and its stored form."""

import io
import json
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from coexpo.numerics.arrays import Floats

_FORMAT = 2
_LATENT = "latent_"


@dataclass(frozen=True)
class State:
    """All that the next draws depend on, besides the sampler.

    `theta` is the coefficients and the second stage. `frame` holds the arrays of the prior's frame by name; they and
    `z` belong to the surrogate with the fingerprint `surrogate`. `generators` are the states of two random
    streams: the chain's, and one for parameters that are drawn after it. The seconds are CPU seconds.
    `latent` has any random intercepts.
    """

    frame: dict[str, Any]
    z: Floats
    theta: Floats
    surrogate: int
    generators: tuple[dict[str, Any], ...]
    warmup_total: int
    warmup_done: int = 0
    draws: int = 0
    warmup_seconds: float = 0.0
    sampling_seconds: float = 0.0
    latent: dict[str, Floats] = field(default_factory=dict)

    def to_bytes(self) -> bytes:
        """A compressed NumPy archive of the arrays, with the rest and the format's version in a JSON header."""
        header: dict[str, Any] = vars(self) | {"format": _FORMAT}
        arrays = {"z": header.pop("z"), "theta": header.pop("theta"), **header.pop("frame")}
        arrays |= {_LATENT + name: array for name, array in header.pop("latent").items()}
        np.savez_compressed(buffer := io.BytesIO(), header=json.dumps(header).encode(), **arrays)
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, stored: bytes) -> "State":
        arrays = dict(np.load(io.BytesIO(stored), allow_pickle=False))
        header = json.loads(arrays.pop("header").item())
        if (version := header.pop("format")) > _FORMAT:
            raise ValueError(f"This checkpoint has format {version}, from a newer coexpo. Upgrade to continue it.")
        if version == 1:
            arrays["block"] = arrays.pop("weight")
        header["generators"] = tuple(header["generators"])
        header["latent"] = {
            name.removeprefix(_LATENT): arrays.pop(name) for name in list(arrays) if name.startswith(_LATENT)
        }
        return cls(z=arrays.pop("z"), theta=arrays.pop("theta"), frame=arrays, **header)
