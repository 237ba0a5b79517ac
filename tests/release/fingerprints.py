"""Fingerprints of each release's episodes: for each part of a case, a digest of its bits and a sum of its values."""

import hashlib
import json
from pathlib import Path

import llvmlite.binding
import numpy as np
from release import episodes_0_1, episodes_0_2

HERE = Path(__file__).resolve().parent
PROCESSOR = llvmlite.binding.get_host_cpu_name()
CASES = {"0.1.0": episodes_0_1.CASES, "0.2.0": episodes_0_2.CASES}


def fingerprint(release, case):
    """Play a case, and return `[digest, sum, ...]` for each of its parts."""
    if release == "0.1.0":
        rows = episodes_0_1.episodes(case)
        return {"all": [_digest(rows), *rows.reshape(3, -1).sum(axis=1).tolist()]}
    return {
        part: [_digest(values), float(np.abs(values).sum())] for part, values in episodes_0_2.episodes(case).items()
    }


def _digest(values):
    return hashlib.sha256(values.tobytes()).hexdigest()[:16]


def read(name):
    """Return the processor that made a file of fingerprints, and its cases."""
    stored = json.loads((HERE / f"fingerprints-{name}.json").read_text())
    return stored.pop("processor"), stored


def write(name, cases):
    """Write a file of fingerprints, with a line for each case."""
    lines = [f"{json.dumps(key)}: {json.dumps(value)}" for key, value in {"processor": PROCESSOR, **cases}.items()]
    (HERE / f"fingerprints-{name}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
