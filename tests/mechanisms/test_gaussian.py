"""Gaussian noise and its accounting, against published figures and OpenDP."""

import math

import numpy as np
import opendp.prelude as dp
import pytest
from scipy import integrate, stats

import fastscore as fs
from fastscore.mechanisms.accounting import epsilon_of, sigma_of
from fastscore.mechanisms.distributions import Gaussian, Laplace

ZEROS = np.zeros(400_000)
dp.enable_features("contrib")


def opendp_gaussian(sigma, kind=float):
    atoms = dp.atom_domain(T=kind, **{"nan": False} if kind is float else {})
    return dp.m.make_gaussian(dp.vector_domain(atoms), dp.l2_distance(T=float), sigma)


@pytest.mark.parametrize(
    ("budget", "sigma"),
    [
        ({"rho": 0.015, "l2_sensitivity": 10**0.5}, 18.26),  # Wikimedia's.
        ({"epsilon": 1, "delta": 1e-5}, 3.7306),  # Balle and Wang's.
        ({"rho": 0.5, "sensitivity": 3}, 3),
    ],
)
def test_the_noise_has_the_published_scale(budget, sigma):
    l2 = budget.get("l2_sensitivity", budget.get("sensitivity", 1))
    exact = sigma_of(budget.get("epsilon"), budget.get("rho"), budget.get("delta"), l2, is_discrete=False)
    assert exact == pytest.approx(sigma, rel=2e-4)
    assert stats.kstest(fs.mechanisms.gaussian(ZEROS, **budget, seed=0), stats.norm(0, exact).cdf).pvalue > 0.01


@pytest.mark.parametrize(("epsilon", "delta"), [(0.1, 1e-9), (1, 1e-5), (8, 1e-3)])
def test_the_continuous_noise_spends_exactly_its_delta(epsilon, delta):
    sigma = sigma_of(epsilon, None, delta, 1, is_discrete=False)
    start = 0.5 + epsilon * sigma**2  # Where one density comes to exceed e^ε times the other.

    def excess(x):
        return stats.norm.pdf(x, 1, sigma) - math.exp(epsilon) * stats.norm.pdf(x, 0, sigma)

    assert integrate.quad(excess, start, start + 20 * sigma, epsabs=0)[0] == pytest.approx(delta, rel=1e-6)


@pytest.mark.parametrize("rho", [0.001, 0.015, 2.56])
def test_rho_and_its_epsilon_are_opendps(rho):
    theirs = opendp_gaussian(sigma_of(None, rho, None, 3, is_discrete=False))
    assert theirs.map(3.0) == pytest.approx(rho)
    for delta in (1e-10, 1e-5):
        assert epsilon_of(rho, delta) == pytest.approx(dp.c.make_zCDP_to_approxDP(theirs).map(3.0).epsilon(delta))


def test_opendp_finds_the_discrete_noise_within_its_epsilon_and_no_more():
    theirs = opendp_gaussian(sigma_of(2, None, 1e-6, 1, is_discrete=True), int)
    assert dp.c.make_zCDP_to_approxDP(theirs).map(1.0).epsilon(1e-6) == pytest.approx(2)


@pytest.mark.parametrize("sigma", [0.4, 3])
def test_the_discrete_noise_has_the_defined_chances(sigma):
    noise = fs.mechanisms.discrete_gaussian(ZEROS, rho=0.5 / sigma**2, seed=0)
    values = np.arange(-40, 41)
    expected = np.exp(-(values**2) / 2 / sigma**2)
    expected *= len(noise) / expected.sum()
    seen, common = np.bincount(noise.astype(int) + 40, minlength=81), expected > 5
    assert (noise % 1 == 0).all()
    assert stats.chi2.sf(((seen - expected)[common] ** 2 / expected[common]).sum(), common.sum()) > 0.01


@pytest.mark.parametrize(
    ("ours", "chance"),
    [
        (Laplace(2), stats.laplace(0, 2).sf(4.5)),
        (Laplace(2, is_whole=True), stats.dlaplace(0.5).sf(4)),
        (Gaussian(2), stats.norm(0, 2).sf(4.5)),
        (Gaussian(30_000, is_whole=True), stats.norm(0, 30_000).sf(4.5)),
    ],
)
def test_tails_are_scipys(ours, chance):
    assert ours.tail(4.5) == pytest.approx(chance)
    assert 4.5 <= ours.quantile(np.array([chance * (1 - 1e-9)]))[0] <= 5


@pytest.mark.parametrize(
    "budget", [{}, {"epsilon": 1}, {"epsilon": 1, "rho": 1}, {"rho": 0}, {"epsilon": 1, "delta": 1}]
)
def test_a_budget_that_says_too_little_or_too_much_is_refused(budget):
    with pytest.raises(fs.InputError, match=r"rho=|delta="):
        fs.mechanisms.gaussian([1, 2], **budget)
