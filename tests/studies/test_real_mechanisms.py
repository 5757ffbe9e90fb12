"""Thresholds, caps, the user's own function and the search, as teams use them."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import stats

import fastscore as fs
from tests import oracle
from tests.helpers import KEY_FLAGS, KEYS, ROOT, arc, noisy_pair, strict_json, wide

TRUTH = noisy_pair(areas=20)[0]
SURVEY = {"predictors": "income,leaning", "response": "vote", "repeats": 3, "seed": 1}
LONG = {"map_keys": "area", "category": "page", "count": "views"}


def diagonal(side):
    return pl.DataFrame({"area": range(side), "page": range(side), "views": 1000})


def privatized(folder, truth, **options):
    fs.privatize(truth, folder / "out.parquet", overwrite=True, **{"seed": 1} | options)
    return pl.read_parquet(folder / "out.parquet")


@pytest.mark.parametrize("rounds", [False, True])
@pytest.mark.parametrize("mechanism", ["laplace", "geometric", "gaussian", "discrete_gaussian"])
def test_a_threshold_without_the_empty_cells_has_the_dense_distribution(tmp_path, mechanism, rounds):
    options = LONG | {"mechanism": mechanism, "round": rounds} | {"rho" if "gaussian" in mechanism else "epsilon": 0.2}
    sparse = privatized(tmp_path, diagonal(400), **options, release_threshold=2.7)
    dense = privatized(tmp_path, diagonal(400), **options, seed=2).filter(pl.col("views") >= 2.7)
    assert sparse.select("area", "page").is_unique().all()
    assert sparse.filter(pl.col("views") > 900)["area"].sort().to_list() == list(range(400))
    assert stats.binomtest(sparse.height, sparse.height + dense.height).pvalue > 0.001
    for column in ("views", "area", "page"):
        assert stats.ks_2samp(sparse[column], dense[column]).pvalue > 0.001


def test_a_domain_too_large_to_hold_is_swept_with_a_threshold_and_refused_without(tmp_path):
    truth, design = diagonal(11_180), LONG | {"epsilon": 1, "memory": "100MB", "seed": 1}
    release = privatized(tmp_path, truth, **design, release_threshold=10)
    assert release.height - truth.height == pytest.approx(11_180**2 * stats.laplace.sf(10), rel=0.1)
    assert_frame_equal(
        release.sort("area", "page"),
        privatized(tmp_path, truth.reverse(), **design | {"memory": "1MB"}, release_threshold=10).sort("area", "page"),
    )
    assert fs.sweep(truth, **design, release_threshold=30, repeats=1).runs["score"].item() == 1
    for command, more in ((fs.sweep, {}), (fs.privatize, {"out": tmp_path / "no.csv", "mechanism": "privelet"})):
        with pytest.raises(fs.InputError, match=r"too large.*memory="):
            command(truth, **design, **more)


VISITS = pl.DataFrame(
    {
        "who": ["often"] * 1000 + [f"once{i}" for i in range(200)],
        "area": 1,
        "page": ["a", "a", "a", "b"] * 250 + ["c"] * 200,
    }
)
CAPPED = {"map_keys": "area", "category": "page", "user": "who", "epsilon": 1e8, "round": True}


def test_a_cap_keeps_a_random_few_of_each_persons_records(tmp_path):
    counts = dict(privatized(tmp_path, VISITS, **CAPPED, sensitivity=400).select("page", "count").rows())
    assert (counts["a"] + counts["b"], counts["c"]) == (400, 200)
    assert 0.001 < stats.hypergeom(1000, 250, 400).cdf(counts["b"]) < 0.999
    counted = VISITS.group_by(VISITS.columns).len("count")
    assert (
        dict(privatized(tmp_path, counted, **CAPPED, count="count", sensitivity=400).select("page", "count").rows())
        == counts
    )


def test_a_sweep_of_caps_scores_against_the_uncapped_truth():
    runs = fs.sweep(VISITS, **CAPPED, sensitivity=[1, 400, 1000], repeats=1, errors=True, seed=1).runs
    assert runs["dropped_share"].to_list() == pytest.approx([999 / 1200, 0.5, 0])
    assert runs["errors.cells.mae"].to_list() == pytest.approx([999 / 3, 200, 0])


def visits_by_area(seed=0):
    """Each person has an area of their own, so a row of the release is what one person contributes."""
    rng = np.random.default_rng(seed)
    persons = np.repeat(np.arange(200), rng.integers(1, 25, 200))
    return pl.DataFrame({"who": persons, "area": persons, "page": rng.integers(1 + persons % 14)})


def most_records_within(counts, records, squares):
    """Take a record from the person's fullest cell until both limits hold."""
    counts = sorted(counts)
    while sum(counts) > records or sum(count**2 for count in counts) > squares:
        counts = sorted([*counts[:-1], counts[-1] - 1])
    return sum(counts)


def without_noise(counts, *, rho, **_):
    return counts + 0 * rho


@pytest.mark.parametrize(
    ("squares", "noise"),
    [
        (10, {"rho": 1e8}),
        (3, {"epsilon": 1e8, "delta": 0.1, "mechanism": "discrete_gaussian"}),
        (30, {"rho": 1e8, "release_threshold": 0.5}),
        (10, {"rho": 1, "mechanism": without_noise}),
    ],
)
def test_a_cap_ensures_the_stated_l2_sensitivity_and_keeps_all_that_it_can(tmp_path, squares, noise):
    visits = visits_by_area()
    design = CAPPED | {"epsilon": None, "sensitivity": 10, "l2_sensitivity": squares**0.5} | noise
    kept = privatized(tmp_path, visits, **design).group_by("area").agg("count").sort("area")["count"].to_list()
    held = visits.group_by("area", "page").len().group_by("area").agg("len").sort("area")["len"].to_list()
    assert max(sum(count**2 for count in counts) for counts in kept) == squares
    assert list(map(sum, kept)) == [most_records_within(counts, 10, squares) for counts in held]
    (run,) = fs.sweep(visits, **design, repeats=1, errors=True).runs.to_dicts()
    dropped = visits.height - sum(map(sum, kept))
    assert (run["dropped_share"] * visits.height, run["errors.totals.mae"] * 200) == pytest.approx((dropped, dropped))


def test_only_noise_that_relies_on_the_l2_sensitivity_is_capped_by_it():
    design = CAPPED | {"mechanism": "laplace,gaussian", "delta": 0.1, "sensitivity": 400, "repeats": 1}
    runs = fs.sweep(VISITS, **design, l2_sensitivity=5).runs
    assert runs["dropped_share"].to_list() == pytest.approx([600 / 1200, 993 / 1200])  # 3² + 4² = 5².
    with pytest.raises(fs.InputError, match="l2_sensitivity= must be at least 1"):
        fs.sweep(VISITS, **design, l2_sensitivity=0.5)


@pytest.mark.parametrize("side", [3, 1100])  # The larger domain is swept without its empty cells.
def test_a_sweep_tries_each_release_threshold(side):
    truth = diagonal(side).with_columns(views=pl.Series(np.resize([2, 20, 200], side)))
    found = fs.sweep(truth, **LONG, epsilon=1e6, round=True, release_threshold="10,1,100", repeats=1, errors=True)
    lost = [truth.filter(pl.col("views") < threshold)["views"].sum() / side for threshold in (1, 10, 100)]
    assert found.runs["release_threshold"].to_list() == found.summary["settings"]["release_threshold"] == [1, 10, 100]
    assert found.runs["errors.totals.mae"].to_list() == pytest.approx(lost)


def test_only_a_sweep_takes_several_thresholds(tmp_path):
    for command, more in ((fs.privatize, {"out": tmp_path / "no.csv"}), (fs.scatter, {"x": "x", "y": "y"})):
        with pytest.raises(fs.InputError, match="Only sweep compares several values of"):
            command(arc(), epsilon=1, release_threshold=[1, 2], **more)


def add_rho(counts, *, rho, seed, sensitivity, l2_sensitivity=1):
    return counts + rho * sensitivity * l2_sensitivity + 0 * seed


def test_ones_own_function_is_given_rho_and_never_takes_it_for_epsilon():
    design = KEYS | {"rho": 0.5, "sensitivity": 6, "repeats": 1, "errors": True}
    for mechanism, l2_sensitivity, added in ((add_rho, None, 3), (f"{__name__}:add_rho", 4, 12)):
        runs = fs.sweep(wide(TRUTH), **design, mechanism=mechanism, l2_sensitivity=l2_sensitivity).runs
        assert runs["errors.cells.mean_error"].item() == pytest.approx(added)
    for mechanism, complaint in ((off_by_inverse, "has no parameter rho"), ("laplace", "is for gaussian")):
        with pytest.raises(fs.InputError, match=complaint):
            fs.sweep("absent.csv", **design, mechanism=mechanism)


def add_one(counts, epsilon, *, seed, sensitivity):
    counts += epsilon * sensitivity  # In place, which must not reach the truth.
    return counts + 0 * seed


def test_ones_own_function_is_called_as_promised(tmp_path, cli):
    runs = fs.sweep(wide(TRUTH), **KEYS, mechanism=add_one, epsilon=2, sensitivity=3, repeats=2).runs
    release = {key: {name: count + 6 for name, count in cells.items()} for key, cells in TRUTH.items()}
    assert runs["score"].to_list() == pytest.approx([oracle.summary(TRUTH, release)["score"]] * 2)
    wide(TRUTH).write_csv(truth := tmp_path / "truth.csv")
    flags = ["--mechanism", f"{__name__}.add_one", "--epsilon", 6, "--repeats", 1, "--json"]
    (result,) = strict_json(cli("sweep", truth, *KEY_FLAGS, *flags).stdout)["results"]
    assert result["measures"]["score"]["mean"] == runs["score"][0]


@pytest.mark.parametrize(
    ("answer", "complaint"),
    [
        (lambda counts: counts.ravel(), "returned the shape"),
        (lambda counts: counts * np.nan, "returned a NaN"),
        (lambda counts: {}[int(counts.sum())], "raised KeyError"),
        (lambda _: "done", "returned a str"),
    ],
)
def test_its_faults_are_named_as_its_own(answer, complaint):
    def mine(counts, *_, **__):
        return answer(counts)

    with pytest.raises(fs.InputError, match=f"mechanism .mine. {complaint}") as caught:
        fs.sweep(wide(TRUTH), **KEYS, mechanism=mine, epsilon=1)
    assert str(sum(sum(cells.values()) for cells in TRUTH.values())) not in str(caught.value)


def off_by_inverse(counts, epsilon, **_):
    return counts + 1 / epsilon


@pytest.mark.parametrize(("ends", "least"), [("0.1..8", 2.2), ("3..8", 3), ("0.1..2", None)])
def test_a_search_finds_the_smallest_budget_to_within_five_percent(ends, least):
    gate = f"errors.cells.mae<={1 / 2.2}"
    found = fs.sweep(wide(TRUTH), **KEYS, mechanism=off_by_inverse, epsilon=ends, gate=gate, repeats=1)
    (answer,) = found.summary["smallest_epsilon"]
    assert answer["epsilon"] is None if least is None else least <= answer["epsilon"] <= 1.05 * least
    assert found.runs["passed"].to_list() == (found.runs["epsilon"] >= 2.2).to_list()
    assert found.runs["epsilon"].n_unique() <= 10


def test_a_search_in_rho_shows_its_epsilon(cli, tmp_path):
    wide(TRUTH).write_csv(truth := tmp_path / "truth.csv")
    flags = [
        "--rho",
        "0.001..10",
        "--gate",
        "errors.cells.rmse<=2",
        "--repeats",
        2,
        "--seed",
        1,
        "--out",
        tmp_path / "s",
    ]
    said = cli("sweep", truth, *KEY_FLAGS, *flags).stdout
    (answer,) = strict_json((tmp_path / "s" / "summary.json").read_text())["smallest_epsilon"]
    assert answer["rho"] == pytest.approx(1 / 8, rel=0.2)
    assert f"{answer['rho']:g} (ε = {answer['epsilon']:.3g})" in said


def test_a_sweep_is_judged_by_levels_and_tables():
    truth = wide(TRUTH).unpivot(index=["area", "month"], variable_name="kind", value_name="people")
    design = {"level": {"area": ["area"], "cell": ["area", "month"]}, "table": {"total": [], "kind": ["kind"]}}
    gate = "by_table[level=area,table=total].mae<=10"
    found = fs.sweep(truth, **design, count="people", mechanism=off_by_inverse, epsilon="2.9,3.1", gate=gate, repeats=1)
    assert found.summary["smallest_epsilon"][0]["epsilon"] == 3.1  # An area has 30 cells.


def test_mechanisms_are_compared_at_each_epsilon():
    def better_when_small(counts, epsilon, *, seed, **_):
        return counts + np.random.default_rng(seed).laplace(0, 2, counts.shape) + 0 * epsilon

    found = fs.sweep(wide(TRUTH), **KEYS, mechanism=["laplace", better_when_small], epsilon=[0.05, 20], seed=1)
    small, large = found.summary["comparisons"]["by_epsilon"]
    assert (small["mean_ranks"]["laplace"], large["mean_ranks"]["laplace"]) == (2, 1)
    assert max(small["p"], large["p"]) < 0.01 < found.summary["comparisons"]["mechanisms"][0]["p"]


def test_scatter_searches_and_gates_with_gaussian_noise():
    design = {"x": "x", "y": "y", "grid": 32, "scale": "binned", "repeats": 2, "seed": 1, "measures": []}
    found = fs.scatter(arc(), **design, rho="0.0001..10", release_threshold=2, gate="utility>=0.8")
    (answer,) = found.summary["smallest_epsilon"]
    worst = dict(found.runs.group_by("rho").agg(pl.col("utility").min()).rows())
    assert found.summary["recommended"]["rho"] == answer["rho"]
    assert worst[answer["rho"]] >= 0.8 > worst[max(rho for rho in worst if rho < answer["rho"])]


def test_inference_gates_and_gives_intervals():
    found = fs.inference(ROOT / "data" / "survey.csv", **SURVEY, rho=[0.1, 100], gate="odds_ratio_distance<=0.01")
    assert [answer["rho"] for answer in found.summary["smallest_epsilon"]] == [100]
    noisy = found.summary["results"][0]
    means = found.runs.filter(rho=0.1).group_by("repeat").agg(pl.mean("odds_ratio_distance"))["odds_ratio_distance"]
    low, high = stats.t.interval(0.95, 2, means.mean(), stats.sem(means))
    assert noisy["intervals"]["odds_ratio_distance"] == pytest.approx({"low": low, "high": high})
