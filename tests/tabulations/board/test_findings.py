"""Releases that are each broken in one way are named on the first screen, and honest ones are not."""

import numpy as np
import polars as pl
import pytest

import fastscore as fs

SCREEN_LINES = 24
PEOPLE = 6000


def people(seed, size=PEOPLE):
    rng = np.random.default_rng(seed)
    age = rng.integers(0, 90, size)
    adult_status = np.where(rng.random(size) < (age - 40) / 120, "widowed", rng.choice(["single", "married"], size))
    schooling = rng.integers(0, 4, size)
    return pl.DataFrame(
        {
            "region": rng.choice(["north", "south", "east", "west"], size),
            "language": rng.choice(["English", "Spanish", "Navajo"], size, p=[0.8, 0.195, 0.005]),
            "age": age,
            "marital": np.where(age < 18, "single", adult_status),
            "schooling": schooling,
            "income": rng.lognormal(9.8 + 0.3 * schooling, 0.7).round(),
            "gains": np.where(rng.random(size) < 0.9, 0, rng.lognormal(7, 1.3, size).round()),
        }
    )


def panel(seed, size=500):
    rng = np.random.default_rng(seed)
    years = rng.integers(2, 7, size)
    person = np.repeat(np.arange(size), years)
    keeps_status = rng.random(len(person)) < 0.9
    status = np.where(keeps_status, rng.integers(3, size=size)[person], rng.integers(3, size=len(person)))
    spent = (rng.lognormal(6, 1, size)[person] * rng.lognormal(0, 0.1, len(person))).round()
    lines = pl.DataFrame({"person": person, "status": np.array(["job", "school", "none"])[status], "spent": spent})
    return lines.with_columns(year=2010 + pl.int_range(pl.len()).over("person"))


def in_first(count, **values):
    is_early = pl.int_range(pl.len()) < count
    return [pl.when(is_early).then(pl.lit(value)).otherwise(name).alias(name) for name, value in values.items()]


@pytest.fixture
def first_screen(cli, tmp_path, monkeypatch):
    """Runs the command on some frames, and gives its first lines as one text."""
    monkeypatch.setenv("COLUMNS", "80")

    def run(truth, release, *flags, holdout=None):
        for name, frame in {"truth": truth, "release": release, "holdout": holdout}.items():
            if frame is not None:
                frame.write_csv(tmp_path / f"{name}.csv")
        flags += () if holdout is None else ("--holdout", tmp_path / "holdout.csv")
        done = cli("marginals", tmp_path / "truth.csv", tmp_path / "release.csv", *flags)
        assert done.returncode == 0, done.stderr
        return " ".join(" ".join(done.stdout.splitlines()[:SCREEN_LINES]).split())

    return run


INCOME = pl.col("income")
BROKEN = {
    "top incomes times ten": (
        lambda fresh: fresh.with_columns(pl.when(INCOME.quantile(0.99) < INCOME).then(INCOME * 10).otherwise(INCOME)),
        r"In 'income', [\d.]+% of the release's values are above every true one",
    ),
    "five-year-old widows": (
        lambda fresh: fresh.with_columns(in_first(300, age=5, marital="widowed")),
        r"of the release has '[\w ]+' in 'age' with 'widowed' in 'marital', which no true record has",
    ),
    "a few such widows": (
        lambda fresh: fresh.with_columns(in_first(30, age=5, marital="widowed")),
        r"in 'age' with 'widowed' in 'marital'",
    ),
    "ages of -999": (lambda fresh: fresh.with_columns(in_first(60, age=-999)), r"In 'age'.* The lowest is -999"),
    "one age of -999": (lambda fresh: fresh.with_columns(in_first(1, age=-999)), r"In 'age'.* The lowest is -999"),
    "an age of 150": (lambda fresh: fresh.with_columns(in_first(1, age=150)), r"In 'age'.* The highest is 150"),
    "a rare group erased": (
        lambda fresh: fresh.filter(pl.col("language") != "Navajo"),
        r"In 'language', the release has lost 'Navajo'",
    ),
    "no zeros": (lambda fresh: fresh.with_columns(pl.col("gains").clip(3)), r"In 'gains', the release has lost '0'"),
    "blanks": (lambda fresh: fresh.with_columns(in_first(200, income=None)), r"'income', 3.3% .* has a blank"),
    "a clipped tail": (lambda fresh: fresh.with_columns(INCOME.clip(0, 150_000)), r"has lost the highest values"),
    "a lost relation": (
        lambda fresh: fresh.with_columns(INCOME.shuffle(1)),
        r"'schooling' and 'income' are related wrongly",
    ),
}


@pytest.mark.parametrize("has_holdout", [False, True])
@pytest.mark.parametrize("fault", BROKEN)
def test_a_broken_release_is_named(first_screen, fault, has_holdout):
    break_it, sentence = BROKEN[fault]
    screen = first_screen(people(0), break_it(people(1)), holdout=people(2) if has_holdout else None)
    assert screen.startswith("The release has faults")
    assert pl.Series([screen]).str.contains(sentence).item(), screen


def test_a_full_copy_gets_no_praise(first_screen):
    screen = first_screen(people(0), people(0).reverse())
    assert screen.startswith("The release copies the truth, so its score is no praise.")
    assert "100% of the release's records are exact copies" in screen


def test_a_copy_of_a_dozen_records_is_a_copy(first_screen):
    assert first_screen(people(0, 12), people(0, 12)).startswith("The release copies the truth")


def test_a_copy_with_one_cent_added_is_named_even_without_a_search(first_screen):
    truth, release = people(0), people(0).with_columns(INCOME + 0.01)
    assert first_screen(truth, release).startswith("The release may copy the truth")
    screen = first_screen(truth, release, "--nearest", 1000)
    assert screen.startswith("The release copies the truth")
    assert "100% of the release's records are near copies" in screen


def test_one_near_copy_in_a_hundred_is_named(first_screen):
    release = pl.concat([people(1), people(0).head(60).with_columns(INCOME + 0.01)])
    assert "near copies: they are as close" in first_screen(people(0), release, "--nearest", 10_000)


def test_a_copy_gives_away_secrets_that_a_holdout_keeps(first_screen):
    flags = ("--known", "region,age,schooling", "--secret", "marital")
    screen = first_screen(people(0), people(0).with_columns(INCOME.shuffle(1)), *flags, holdout=people(2))
    assert "The secret 'marital' can be guessed" in screen


def test_records_that_are_shuffled_among_people_are_named(first_screen):
    shuffled = panel(1).with_columns(pl.col("person").shuffle(3).over("year"))
    screen = first_screen(panel(0), shuffled, "--user", "person", "--order", "year")
    assert "'status' changes wrongly" in screen
    assert "shuffled among people" in screen


def test_a_person_for_each_record_is_named(first_screen):
    release = panel(1).with_columns(person=pl.int_range(pl.len()))
    assert "too many or too few records" in first_screen(panel(0), release, "--user", "person")


def test_an_honest_holdout_is_not_named(first_screen):
    flags = ("--nearest", 5000, "--known", "region,age", "--secret", "marital")
    assert first_screen(people(0), people(1), *flags, holdout=people(2)).startswith("No fault was found in the release")
    screen = first_screen(panel(0), panel(1), "--user", "person", "--order", "year", holdout=panel(2))
    assert screen.startswith("No fault was found in the release")


def with_heavy_tails(seed, size):
    rng = np.random.default_rng([seed, 1])
    return people(seed, size).with_columns(
        wealth=rng.pareto(1.5, size), job=rng.zipf(1.6, size).clip(0, 300).astype(str)
    )


@pytest.mark.parametrize("seed", range(30))
def test_honest_samples_of_any_size_have_no_findings(seed):
    sizes = np.exp(np.random.default_rng(seed).uniform(np.log(20), np.log(8000), 3)).astype(int)
    truth, release, holdout = (with_heavy_tails(3 * seed + side, size) for side, size in enumerate(sizes))
    flags = {"holdout": holdout, "known": "region,age", "secret": "marital"} if seed % 2 else {}
    result = fs.marginals(truth, release, nearest=1000, categorical="job", **flags)
    assert result.findings.collect()["text"].to_list() == []
    assert "holdout-in-truth" not in result.summary["warning_codes"]


def test_survey_weights_do_not_make_chance_look_like_a_fault():
    def weighted(seed):
        return people(seed, 2000).with_columns(weight=np.random.default_rng(seed).lognormal(5, 1, 2000).round())

    assert fs.marginals(weighted(0), weighted(1), count="weight").summary["findings"] == 0


def test_a_holdout_with_faults_hides_none_and_accuses_nobody():
    holdout = people(2).with_columns(pl.col("region").str.to_uppercase())
    flags = {"holdout": holdout, "nearest": 1000, "known": "region,age", "secret": "marital"}
    honest = fs.marginals(people(0), people(1), **flags).summary
    assert (honest["findings"], honest["warning_codes"]) == (0, ["keys-nearly-meet", "holdout-differs"])
    assert all("holdout" in warning and "'region'" in warning for warning in honest["warnings"])
    assert fs.marginals(people(0), people(1).with_columns(region=pl.lit("X")), **flags).summary["findings"] > 0


def kinds_found(truth, release, **options):
    return set(fs.marginals(truth, release, **options).findings.collect()["finding"])


@pytest.mark.parametrize("weights", [pl.col("age") * 7 + 20, pl.col("age") / 40 + 0.1], ids=["whole", "fractional"])
def test_survey_weights_hide_no_copy(weights):
    truth, fresh = (people(seed).with_columns(weight=weights) for seed in (0, 1))
    assert "copies" in kinds_found(truth, pl.concat([truth.head(600), fresh]), count="weight")
    assert "near-copies" in kinds_found(truth, truth.with_columns(INCOME + 0.01), count="weight", nearest=1000)


def test_a_search_that_finds_nothing_does_not_clear_a_release_that_is_too_good():
    truth = people(0, 20_000).select("region", "age", "marital", "schooling")
    release = truth.with_columns(pl.col("age") + 0.001)
    assert kinds_found(truth, release, nearest=1000) & {"too-good", "near-copies"}


def test_a_few_rare_people_pasted_in_are_copies():
    def with_common_children(seed):
        return people(seed, 30_000).with_columns(
            pl.when(pl.col("age") >= 16).then("income").otherwise(0).alias("income")
        )

    truth = with_common_children(0)
    assert kinds_found(truth, with_common_children(1)) == set()
    assert "copies" in kinds_found(truth, pl.concat([with_common_children(1), truth.top_k(250, by="income")]))


def test_a_holdout_shows_copies_of_a_truth_that_has_each_line_twice():
    truth, release = pl.concat([people(0)] * 2), pl.concat([people(0).head(3000), people(1)])
    assert "copies" in kinds_found(truth, release, holdout=people(2))


def test_a_release_cannot_hide_its_faults_by_having_one_person():
    release = panel(1).with_columns(pl.col("spent") * 10, person=1)
    assert {"outside", "records-per-person"} <= kinds_found(panel(0), release, user="person", order="year")


def test_many_honest_groups_are_not_accused():
    truth, release = (people(seed, 60_000).with_columns(part=pl.int_range(pl.len()) % 300) for seed in (0, 1))
    assert kinds_found(truth, release, by="part") == set()


@pytest.mark.parametrize("selection", ["finding=near_copies", "columns=Age", "columns=marital+age", "text=x"])
def test_a_gate_that_selects_no_possible_fault_is_refused(selection):
    with pytest.raises(fs.InputError, match="select"):
        fs.marginals(people(0, 100), people(1, 100), gate=f"findings[{selection}].size<=0")


def test_gates_on_faults_pass_without_any_and_quote_no_true_share():
    gates = ["findings[finding=lost-level].size<=0", "impossible[columns=age+marital].release_share<=0.01"]
    assert fs.marginals(people(0), people(1), gate=gates).passed
    with pytest.raises(fs.GateError, match="is confidential"):
        fs.marginals(people(0), people(1).filter(pl.col("language") != "Navajo"), gate=gates).raise_for_gates()


def test_a_holdout_that_is_the_truth_hides_no_copy():
    summary = fs.marginals(people(0), people(0), holdout=people(0)).summary
    assert summary["findings"] == 1
    assert "holdout-in-truth" in summary["warning_codes"]


def test_a_copy_among_several_releases_is_named(first_screen):
    releases = pl.concat(
        people(seed).with_columns(method=pl.lit(name)) for seed, name in enumerate(["leaky", "a", "b"])
    )
    assert "3 leaky copies or discloses" in first_screen(people(0), releases, "--by", "method")


def test_a_verdict_without_its_table_gives_no_praise(first_screen):
    assert first_screen(people(0), people(0), "--keep", "none").startswith("The release seems to copy the truth")
