"""`marginals` where the groups, the segments or the repeats of one value are many."""

import datetime as dt
import tracemalloc
from collections import Counter

import numpy as np
import polars as pl
import pytest
from scipy import stats

import fastscore as fs
from fastscore.engine.cluster.in_process import InProcess
from fastscore.tabulations.marginals import computing, distinct, encoding, held, stretches
from fastscore.tabulations.marginals.records import Records
from tests.helpers import assert_same_figures, keyed
from tests.tabulations import oracle

NUMERIC = ["age", "income"]


def people(seed, size, states=5):
    rng = np.random.default_rng(seed)
    age = rng.integers(0, 90, size)
    income = np.where(rng.random(size) < 0.6, 0, rng.lognormal(3, 1, size) * (age + 1))
    state, puma, sex = rng.integers(0, states, size), rng.choice(["01", "02"], size), rng.choice(["F", "M"], size)
    return pl.DataFrame({"state": state, "puma": puma, "sex": sex, "age": age, "income": income})


def spy_on(monkeypatch, module, name):
    """Return a list that gets the arguments and the value of each call of a function."""
    calls = []
    function = getattr(module, name)

    def spy(*arguments, **keywords):
        value = function(*arguments, **keywords)
        calls.append((arguments, value))
        return value

    monkeypatch.setattr(module, name, spy)
    return calls


@pytest.mark.parametrize("batch_bytes", [1, 40_000, 10**8])
@pytest.mark.parametrize("on_cluster", [False, True])
def test_each_group_of_a_batch_equals_the_oracle(monkeypatch, tmp_path, batch_bytes, on_cluster):
    monkeypatch.setattr(computing, "MOST_BATCH_BYTES", batch_bytes)
    truth = people(0, 1500, states=3)
    release = pl.concat([people(1, 2000, states=3), truth.head(100)]).with_columns(run=pl.int_range(pl.len()) % 2)
    release = release.filter((pl.col("state") != 1) | (pl.col("run") == 1))  # One state has fewer runs.
    engine = {"engine": InProcess(), "out": tmp_path / "out"} if on_cluster else {}
    truth.write_parquet(tmp_path / "t")
    release.write_parquet(tmp_path / "r")
    result = fs.marginals(tmp_path / "t", tmp_path / "r", by=["state", "run"], map_keys="puma", **engine)

    raw = [truth.to_dicts(), release.to_dicts()]
    binned = oracle.binned(raw, NUMERIC)
    names = ["puma", "sex", *NUMERIC]
    groups = result.summary["groups"]
    assert [tuple(group["by"].values()) for group in groups] == [(0, 0), (0, 1), (1, 1), (2, 0), (2, 1)]
    for group in groups:
        by = group["by"]

        def of_group(sides, by=by):
            chosen = ([line for line in side if all(line.get(key, by[key]) == by[key] for key in by)] for side in sides)
            return [[{name: line[name] for name in names} for line in side] for side in chosen]

        got = keyed(result.by_marginal.filter(**by), "columns")
        assert len(got) == 4 + 6
        assert_same_figures(got, {name: oracle.marginal(of_group(binned), name.split("+")) for name in got})
        assert_same_figures(keyed(result.by_map.filter(**by), "puma"), oracle.by_map(of_group(binned), "puma"))
        assert_same_figures(group, oracle.copies(of_group(raw)))
        sides = [pl.DataFrame(side) for side in of_group(raw)]
        for name in NUMERIC:
            assert got[name]["ks"] == pytest.approx(stats.ks_2samp(sides[0][name], sides[1][name]).statistic)
        assert got["age+income"]["release_association"] == pytest.approx(stats.pearsonr(*sides[1][NUMERIC]).statistic)
        worst = result.table("worst_cells").filter(**by, columns="sex").collect()
        assert dict(worst.select("cell", "truth_share").rows()) == pytest.approx(
            {sex: share for (sex,), share in oracle.shares(of_group(raw)[0], ["sex"]).items()}
        )


def test_many_groups_take_no_more_passes_than_few(monkeypatch):
    calls = spy_on(monkeypatch, held, "_on_lines")
    tasks = []
    for states in (2, 300):
        calls.clear()
        result = fs.marginals(people(0, 20_000, states), people(1, 20_000, states), by="state")
        assert len(result.summary["groups"]) == states
        tasks.append(len(calls))
    assert tasks[1] <= 2 * tasks[0]


def test_the_segments_of_finished_marginals_are_not_kept():
    segments, columns = 5000, 24
    rng = np.random.default_rng(0)
    table = pl.DataFrame(
        {"area": np.arange(segments)} | {f"v{j}": rng.integers(0, 2, segments) for j in range(columns)}
    )
    fs.marginals(table.head(50), table.head(50), map_keys="area")  # What is loaded once must not count.
    tracemalloc.start()
    try:
        result = fs.marginals(table, table, map_keys="area", threads=1)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert result.by_map.collect()["k_marginal"].to_list() == [1000] * segments
    assert peak < 8 * segments * columns * (columns - 1) // 2


@pytest.mark.parametrize("weights", [{}, {"count": "n"}])
def test_one_common_amount_takes_no_room(monkeypatch, weights):
    def gains(seed, size=30_000):
        rng = np.random.default_rng(seed)
        return pl.DataFrame({"gain": np.where(rng.random(size) < 0.45, 0, rng.lognormal(8, 1, size)), "n": 1})

    monkeypatch.setattr(stretches, "STRETCH_VALUES", 5000)
    merged, runs = spy_on(monkeypatch, stretches, "_merged"), spy_on(monkeypatch, distinct, "_run_of")
    truth, release = gains(0), gains(1)
    result = fs.marginals(truth, release, columns="gain", memory="2MB", threads=1, **weights)

    assert sum(np.count_nonzero(stretch.values == 0) for _, stretch in merged) < 50
    entries = np.concatenate([run.words for _, run in runs]).reshape(-1, 3)  # The group, the amount and the weight.
    assert np.count_nonzero(entries[:, 1] == 0) < 100
    raw = [side.select("gain").to_dicts() for side in (truth, release)]
    got = keyed(result.by_marginal, "columns")["gain"]
    assert_same_figures(got, oracle.marginal(oracle.binned(raw, ["gain"]), ["gain"]))
    assert got["ks"] == pytest.approx(stats.ks_2samp(truth["gain"], release["gain"]).statistic)
    assert_same_figures(result.summary, oracle.copies(raw))


@pytest.mark.parametrize("as_text", [False, True])
@pytest.mark.parametrize("fractions_in", ["truth", "release"])
def test_amounts_that_the_first_lines_hide_are_not_held_as_text(monkeypatch, fractions_in, as_text):
    monkeypatch.setattr(encoding, "MOST_CODED_AMOUNTS", 500)
    rng = np.random.default_rng(0)
    if fractions_in == "truth":
        truth = release = pl.DataFrame({"gain": np.r_[np.zeros(20_000), rng.lognormal(8, 1, 3000)]})
    else:
        truth = pl.DataFrame({"gain": rng.integers(0, 90, 3000)})
        release = pl.DataFrame({"gain": rng.random(3000) * 80})
    readings = spy_on(monkeypatch, Records, "read")
    result = fs.marginals(*(side.cast(pl.String) if as_text else side for side in (truth, release)))

    ((_, layout),) = readings
    assert layout.scored[0].is_held_as_amounts
    binned = oracle.binned([truth.to_dicts(), release.to_dicts()], ["gain"])
    assert_same_figures(keyed(result.by_marginal, "columns")["gain"], oracle.marginal(binned, ["gain"]))


def test_ties_among_the_worst_cells_go_by_their_labels():
    labels = [f"s{number:02}" for number in range(70)]
    truth = pl.DataFrame({"street": labels * 3, "sex": "F"})
    release = pl.DataFrame({"street": labels[:35] * 6, "sex": "F"})  # Every share is off by 1/70.
    tables = []
    for seed in range(4):
        shuffled = [side.sample(fraction=1, shuffle=True, seed=seed) for side in (truth, release)]
        tables.append(fs.marginals(*shuffled).table("worst_cells").collect())
    assert tables[0].filter(columns="street")["cell"].to_list() == labels[:24]
    assert all(table.equals(tables[0]) for table in tables)


def test_marginals_that_tie_keep_the_order_of_their_columns():
    def table(seed, shares):
        rng = np.random.default_rng(seed)
        others = {f"v{j}": rng.integers(0, 3 + j, 9000) for j in range(9)}
        return pl.DataFrame({"sex": np.repeat(["F", "M"], shares)} | others)

    worst = fs.marginals(table(0, [7000, 2000]), table(1, [2000, 7000]), way=2).table("worst_cells").collect()
    assert worst["columns"].unique(maintain_order=True).to_list() == [f"sex+v{j}" for j in range(6)]


VALUES_BY_TYPE = {
    pl.Boolean: [True, False],
    pl.Int8: [-128, -1, 0, 127],
    pl.UInt8: [0, 255],
    pl.Int16: [-4097, -4096, -1, 4095, 4096],
    pl.UInt32: [0, 2**32 - 1],
    pl.Int64: [-(2**63), -1, 2**32, 2**63 - 1],
    pl.Float32: [0.0, 0.5],
    pl.Float64: [0.0, 1e-300, 2.5],
    pl.Date: [dt.date(1970, 1, 1), dt.date(2024, 2, 29)],
    pl.Decimal(9, 2): [1, 2],
    pl.String: ["a", "a label that is too long for its view", "a label that is too long for its own"],
    pl.Categorical: ["x", "y"],
    pl.Enum(["y", "x", "z"]): ["x", "y"],
}


@pytest.mark.parametrize("dtype", VALUES_BY_TYPE, ids=str)
def test_a_column_of_any_type_is_counted_across_pieces(dtype):
    def column(seed):
        rng = np.random.default_rng(seed)
        values = [*VALUES_BY_TYPE[dtype], None]
        # The rarer values first turn up late.
        picks = np.r_[np.zeros(5000, int), rng.integers(0, len(values), 20_000)]
        return pl.DataFrame({"v": pl.Series(values, dtype=dtype).gather(picks)})[3:]

    truth, release = column(0), column(1)
    got = keyed(fs.marginals(truth, release, memory="1MB").by_marginal, "columns")["v"]
    assert_same_figures(got, oracle.marginal([truth.to_dicts(), release.to_dicts()], ["v"]))


def test_a_column_outgrows_a_byte_while_each_piece_has_few_values():
    truth, release = (pl.DataFrame({"v": [f"k{line // step}" for line in range(60_000)]}) for step in (100, 150))
    got = keyed(fs.marginals(truth, release, memory="1MB").by_marginal, "columns")["v"]
    assert got["cells"] == len(Counter(truth["v"]))
    assert_same_figures(got, oracle.marginal([truth.to_dicts(), release.to_dicts()], ["v"]))


@pytest.mark.parametrize("offset", [1e5, 1e9])
def test_a_group_or_a_release_far_from_the_rest_keeps_its_correlation(offset):
    x, noise = np.random.default_rng(0).normal(size=(2, 600))
    truth = pl.DataFrame({"run": np.arange(600) % 3, "x": x, "y": x + noise}).with_columns(
        pl.col("x") + offset * pl.col("run")
    )
    release = truth.with_columns(pl.col("y") - offset)
    pairs = fs.marginals(truth, release, by="run").by_marginal.filter(columns="x+y").sort("run").collect()
    for side, table in {"truth": truth, "release": release}.items():
        want = [np.corrcoef(table["x"][run::3], table["y"][run::3])[0, 1] for run in range(3)]
        assert pairs[f"{side}_association"].to_list() == pytest.approx(want, rel=1e-9)
