"""`marginals` against a slow oracle, SciPy and simulation."""

import datetime as dt
from itertools import combinations

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import fastscore as fs
from fastscore.tabulations.marginals import counting
from fastscore.tabulations.marginals.catalogue import CATALOGUE
from fastscore.tabulations.marginals.result import MarginalFigures
from tests.helpers import assert_same_figures, figures, keyed, strict_json
from tests.tables.support import assert_says, warned
from tests.tabulations import oracle

NUMERIC = ["age", "income"]


def people(seed, size=700):
    rng = np.random.default_rng(seed)
    age = rng.integers(0, 90, size)
    frame = pl.DataFrame(
        {
            "sex": rng.choice(["F", "M"], size),
            "age": age,
            "puma": rng.choice(["01", "02", "03"], size, p=[0.7, 0.2, 0.1]),
            "rooms": rng.integers(1, 5, size) + (age > 40),
            "income": (rng.lognormal(3, 1, size) * age).round(seed % 2 * 3 - 1),
        }
    )
    return frame.with_columns(pl.when(pl.Series(rng.random(size) > 0.05)).then(pl.col("income", "sex")))


def assert_as_oracle(result, truth, release):
    raw = [truth.to_dicts(), release.to_dicts()]
    sides, got = oracle.binned(raw, NUMERIC), keyed(result.by_marginal, "columns")
    marginals = [columns for way in (1, 2, 3) for columns in combinations(truth.columns, way)]
    want = {"+".join(columns): oracle.marginal(sides, columns) for columns in marginals}
    assert got.keys() == want.keys()
    assert_same_figures(got, want)
    assert_same_figures(keyed(result.by_map, "puma"), oracle.by_map(sides, "puma"))
    pairs = [line["tvd"] for line in want.values() if line["way"] == 2]
    triples = [line["tvd"] for name, line in want.items() if line["way"] == 3 and "puma" in name]
    scores = {"k_marginal": 1000 * (1 - np.mean(pairs)), "k_marginal_by_map": 1000 * (1 - np.mean(triples))}
    assert_same_figures(result.summary, scores | oracle.copies(raw))
    for name in NUMERIC:
        assert got[name]["ks"] == pytest.approx(
            stats.ks_2samp(truth[name].drop_nulls(), release[name].drop_nulls()).statistic
        )
    for side, frame in (("truth", truth), ("release", release)):
        assert got["age+income"][f"{side}_association"] == pytest.approx(
            stats.pearsonr(*frame[NUMERIC].drop_nulls()).statistic
        )
        table = stats.contingency.crosstab(frame["puma"], frame["rooms"]).count
        assert got["puma+rooms"][f"{side}_association"] == pytest.approx(stats.contingency.association(table))


@given(st.integers(0, 1000), st.booleans())
def test_every_figure_equals_the_oracle(seed, as_text):
    truth = people(seed)
    release = pl.concat([people(seed + 2, 400), truth.head(50)])
    result = fs.marginals(truth, release.cast(pl.String) if as_text else release, map_keys="puma", way=[1, 2, 3])
    assert_as_oracle(result, truth, release)
    assert warned(result) == ""


@pytest.mark.parametrize("dense_cells", [8, 1 << 19])
def test_spilled_and_sparse_counting_agree(monkeypatch, dense_cells):
    monkeypatch.setattr(counting, "MOST_DENSE_CELLS", dense_cells)
    truth, release = people(1, 9000), people(3, 7000)
    assert_as_oracle(fs.marginals(truth, release, map_keys="puma", way="1,2,3", memory="1MB"), truth, release)


def test_weights_stand_for_repeated_records():
    truth, release = (people(seed).drop("income") for seed in (0, 1))
    weighted = [side.group_by(pl.all()).len("n") for side in (truth, release)]
    got, want = fs.marginals(*weighted, count="n"), fs.marginals(truth, release)
    assert_same_figures(figures(got.summary), figures(want.summary))
    assert_same_figures(keyed(got.by_marginal, "columns"), keyed(want.by_marginal, "columns"))


def test_the_correlation_of_two_amounts_is_weighted():
    table = people(0).select(NUMERIC).drop_nulls().with_columns(n=pl.int_range(pl.len()) % 7 + 1)
    repeated = [np.repeat(table[name], table["n"]) for name in NUMERIC]
    pair = keyed(fs.marginals(table, table, count="n").by_marginal, "columns")["age+income"]
    assert pair["truth_association"] == pytest.approx(stats.pearsonr(*repeated).statistic)


def test_the_curve_is_what_samples_score_on_average():
    truth = people(0, 400).select("sex", "puma", "rooms")
    curve = {sample["share"]: sample["k_marginal"] for sample in fs.marginals(truth, truth).summary["samples"]}
    for share in (0.05, 0.5):
        samples = pl.concat(truth.sample(fraction=share, seed=seed).with_columns(seed=seed) for seed in range(100))
        summary = fs.marginals(truth, samples, by="seed", keep="none").summary
        assert summary["k_marginal"] == pytest.approx(
            curve[share], abs=3.5 * stats.sem([group["k_marginal"] for group in summary["groups"]])
        )
        for group in summary["groups"]:
            no_better = [tried for tried, score in curve.items() if score <= group["k_marginal"]]
            assert group["equivalent_sample"] == max(no_better, default=None)


def test_every_figure_of_the_catalogue_is_typed_and_pooled_over_the_groups():
    sections = {field.partition(".")[0] for field in CATALOGUE.figures} | {"disclosure"}
    assert MarginalFigures.__annotations__.keys() == sections
    truth = people(0)
    releases = pl.concat([people(1).with_columns(run=1), truth.head(300).with_columns(run=2)])
    summary = fs.marginals(truth, releases, by="run", map_keys="puma").summary
    first, second = summary["groups"]
    means = ("k_marginal", "k_marginal_by_map", "k_marginal_within_map", "new_record_share", "impossible_share")
    sums = ("truth_unique", "unique_matches", "release_records", "findings", "copying_findings")
    want = {name: max(first[name], second[name]) for name in ("worst_ks", "worst_wasserstein")}
    want |= {name: (first[name] + second[name]) / 2 for name in means}
    want |= {name: first[name] + second[name] for name in sums}
    want |= {"equivalent_sample": min(first["equivalent_sample"], second["equivalent_sample"]), "truth_records": 700}
    assert want.keys() == {field for field in CATALOGUE.figures if "." not in field}
    assert_same_figures(summary, want)


def test_which_columns_are_numeric_and_which_are_skipped():
    def table(seed):
        rows = pl.int_range(3000)
        return people(seed, 3000).with_columns(
            day=(pl.lit(dt.date(2020, 1, 1)) + pl.duration(days=rows % 500)).cast(pl.String),
            person=pl.format("p{}", rows),
            street=pl.format("s{}", rows % 1500),
            late=pl.when(rows < 2999).then((rows % 700).cast(pl.String)).otherwise(pl.lit("none")),
        )

    result = fs.marginals(table(0), table(1).with_columns(extra=1), categorical="age")
    assert [name for name, kind in result.summary["columns"].items() if kind == "numeric"] == ["income", "day", "late"]
    assert result.summary["columns"]["street"] == "categorical"
    assert result.summary["warning_codes"] == ["one-sided-columns", "identifier"]
    assert_says(warned(result), "'extra'", "'person'")


def test_a_cut_of_the_user_and_a_draw_of_triples():
    truth, release = people(0), people(1)
    lines = keyed(fs.marginals(truth, release, cut="age=18,65", way=[1, 3], limit=4).by_marginal, "columns")
    assert (lines["age"]["cells"], len(lines)) == (3, 5 + 4)


@pytest.mark.parametrize(
    ("release", "options", "words"),
    [
        (pl.DataFrame({"other": [1]}), {}, ["no column in common"]),
        (people(1).clear(), {}, ["release", "no rows"]),
        (people(1), {"map_keys": "pmua"}, ["Did you mean 'puma'"]),
        (people(1), {"way": 4}, ["--way"]),
        (people(1), {"gate": "by_map.k_marginal>1"}, ["--map"]),
    ],
)
def test_refusals(release, options, words):
    with pytest.raises(fs.InputError) as caught:
        fs.marginals(people(0), release, **options)
    assert_says(str(caught.value), *words)


def test_the_command_gates_batch_diff_check_and_the_report(tmp_path, monkeypatch, cli, visit):
    monkeypatch.chdir(tmp_path)
    for name, table in (("t.csv", people(0)), ("r.csv", people(1).with_columns(sex=pl.lit("<i>")))):
        table.write_csv(name)
    assert "fastscore marginals t.csv r.csv --map puma" in cli("check", "t.csv", "r.csv").stdout
    run = cli("marginals", "t.csv", "r.csv", "--gate", "by_marginal[way=1].tvd<0.5")
    assert run.returncode == 1
    assert_says(run.stdout + run.stderr, "columns='sex'", "None of this proves privacy", "a 1% sample of the truth")
    jobs = [{"command": "marginals", "truth": "t.csv", "release": name, "map": "puma"} for name in ("t.csv", "r.csv")]
    same, other = (job.out for job in fs.score_batch({"job": jobs}).jobs)
    changes = strict_json(cli("diff", same, other, "--json").stdout)
    assert changes["figures"]["k_marginal"]["a"] == 1000
    assert "sex" in changes["lines"]["by_marginal"]["top"][0]["where"]["columns"]
    assert "K_marginal" in cli("diff", same, other).stdout
    page = visit(fs.build_report(other).html)
    assert_says(page.inner_text("main"), "a 1% sample of the truth", "<i>", "Every pair")
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
