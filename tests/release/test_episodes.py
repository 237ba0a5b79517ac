"""The episodes of each release are still the same, but for the fixes in fixes.py."""

import pytest
from release.fingerprints import CASES, PROCESSOR, fingerprint, read
from release.fixes import changed_parts
from support import sampled

RECORDED = {name: read(name) for name in (*CASES, "fixed")}
_, FIXED = RECORDED["fixed"]


@pytest.mark.parametrize("release", CASES)
def test_every_recorded_case_is_run(release):
    assert CASES[release] == list(RECORDED[release][1])


def test_only_what_a_fix_changed_is_pinned_anew():
    for release, cases in CASES.items():
        for case in cases:
            released, fixed = RECORDED[release][1][case], FIXED.get(case, {})
            assert fixed.keys() == changed_parts(case), case
            assert [part for part in fixed if fixed[part] == released.get(part)] == [], case


@pytest.mark.parametrize(
    ("release", "case"),
    [("0.1.0", case) for case in sampled(CASES["0.1.0"], quick=15)] + [("0.2.0", case) for case in CASES["0.2.0"]],
)
def test_an_episode_is_as_released(release, case):
    found, wrong = fingerprint(release, case), {}
    found.pop("contact", None)  # no release had this key of `info`
    assert found.keys() == RECORDED[release][1][case].keys() | changed_parts(case)
    for part, (digest, *sums) in found.items():
        processor, cases = RECORDED["fixed" if part in changed_parts(case) else release]
        recorded_digest, *recorded_sums = cases[case][part]
        # Another processor may round differently, for one if it has no fused multiply-add.
        if sums != pytest.approx(recorded_sums, rel=1e-5) or (processor == PROCESSOR and digest != recorded_digest):
            wrong[part] = sums, recorded_sums
    assert wrong == {}
