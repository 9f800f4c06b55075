import os

import numpy as np
import pytest
from scipy import stats

from mnemeter.evaluation.report.cautions import few_haystacks
from mnemeter.evaluation.scoring.statistics import detectable_drop, holm, interval, paired_test, separation

TRIALS = int(os.environ.get("MNEMETER_TEST_TRIALS", "400"))
DESIGNS = {
    "one": [30],
    "two": [30, 30],
    "five": [30] * 5,
    "fifty": [6] * 50,
    "five unequal": [10, 25, 60, 150, 200],
    "one dominates": [5, 5, 10, 10, 200],
}
COVERAGE, FALSE_FINDINGS = 0.925, 0.075  # 95% and 5%, give or take the simulation's own error


def clusters_of(sizes):
    return np.repeat(np.arange(len(sizes)), sizes)


def draw(rng, sizes, mean):
    """Hits whose rate differs by cluster (a correlation of 0.09) around `mean`."""
    rates = rng.beta(10 * mean, 10 * (1 - mean), len(sizes)) if len(sizes) > 1 else np.array([mean])
    return (rng.random(sum(sizes)) < rates[clusters_of(sizes)]).astype(float).tolist()


@pytest.mark.parametrize("mean", [0.6, 0.9])
@pytest.mark.parametrize("design", DESIGNS)
def test_intervals_cover_the_true_mean(design, mean):
    rng, sizes = np.random.default_rng(1), DESIGNS[design]
    found = [interval(draw(rng, sizes, mean), clusters_of(sizes).tolist()) for _ in range(TRIALS)]
    coverage = np.mean([one.low <= mean <= one.high for one in found])
    print(f"\ncoverage, {design}, mean {mean}: {coverage:.3f}")
    assert coverage >= COVERAGE


def test_ignoring_clusters_would_not_cover():
    rng, sizes = np.random.default_rng(1), DESIGNS["five unequal"]
    found = [interval(draw(rng, sizes, 0.6), [0] * sum(sizes)) for _ in range(TRIALS)]
    coverage = np.mean([one.low <= 0.6 <= one.high for one in found])
    print(f"\ncoverage, ignoring clusters: {coverage:.3f}")
    assert coverage < 0.6


def draw_pair(rng, sizes, gains, losses):
    """Two systems on haystacks of unequal difficulty. Only the first answers a share `gains`."""
    shared, luck = np.array(draw(rng, sizes, 0.6)), rng.random(sum(sizes))
    gained, lost = luck < gains, luck > 1 - losses
    return np.where(gained | lost, gained, shared).tolist(), np.where(gained | lost, lost, shared).tolist()


@pytest.mark.parametrize(("gains", "losses"), [(0.15, 0.15), (0, 0.03), (0.05, 0.25), (0.9, 0)])
@pytest.mark.parametrize("design", DESIGNS)
def test_paired_tests_keep_their_error_rates_and_can_decide(design, gains, losses):
    rng, sizes, truth = np.random.default_rng(2), DESIGNS[design], gains - losses
    clusters = clusters_of(sizes).tolist()
    tests = [paired_test(*draw_pair(rng, sizes, gains, losses), clusters) for _ in range(TRIALS)]
    coverage = np.mean([test.interval.low <= truth <= test.interval.high for test in tests])
    found = np.mean([test.p < 0.05 for test in tests])
    print(f"\ndifference {truth:+.2f}, {design}: covered {coverage:.3f}, significant {found:.3f}")
    assert coverage >= COVERAGE
    for test in tests:
        assert -1 <= test.interval.low <= test.difference <= test.interval.high <= 1
        assert (test.p < 0.05) == (test.interval.low > 0 or test.interval.high < 0)
    if truth == 0:
        assert found <= FALSE_FINDINGS
    elif abs(truth) > 0.1:
        assert found > (0.99 if truth > 0.5 else 0.5)


@pytest.mark.parametrize("design", DESIGNS)
def test_only_enough_haystacks_speak_for_others(design):
    """The systems are equal on average, but each haystack favours one of them."""
    rng, sizes = np.random.default_rng(2), DESIGNS[design]
    clusters = clusters_of(sizes).tolist()
    ps = [paired_test(draw(rng, sizes, 0.6), draw(rng, sizes, 0.6), clusters).p for _ in range(TRIALS)]
    size = np.mean(np.array(ps) < 0.05)
    print(f"\nfindings that hold for these haystacks only, {design}: {size:.3f}")
    assert (size > FALSE_FINDINGS) == any(few_haystacks(clusters))


def test_the_drop_called_detectable_is_found_about_four_times_in_five():
    rng, before, clusters = np.random.default_rng(3), [1.0] * 200, [0] * 200
    drop = detectable_drop(before, before, clusters)
    afters = (rng.random((300, 200)) > drop).astype(float).tolist()
    assert 0.7 < np.mean([paired_test(after, before, clusters).p < 0.05 for after in afters]) < 0.98


@pytest.mark.parametrize("n", [2, 5, 40, 20_000])
@pytest.mark.parametrize("alone", [True, False])
def test_without_clustering_the_test_is_students(n, alone):
    a, b = np.random.default_rng(n).normal(size=(2, n)).tolist()
    ours, theirs = paired_test(a, b, range(n) if alone else [0] * n), stats.ttest_rel(a, b)
    assert ours.p == pytest.approx(theirs.pvalue)
    assert (ours.interval.low, ours.interval.high) == pytest.approx(tuple(theirs.confidence_interval()))


def test_no_spread_is_not_certainty():
    assert 0.6 < interval([1.0] * 10, [0] * 10).low < 0.75
    assert paired_test([1.0, 1.0], [0.0, 0.0], "aa").p > 0.05
    assert paired_test([1.0] * 20, [0.0] * 20, "a" * 20).p < 0.001
    assert paired_test([0.1] * 3, [0.1] * 3, "abc").p == 1


def test_holm_keeps_the_order_given():
    assert holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])


def test_separation_counts_ties_as_half():
    assert separation([3, 2], [2, 1]) == 0.875
