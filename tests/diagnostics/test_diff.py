import polars as pl
import pytest

import fastscore as fs
from tests.helpers import KEYS, noisy_pair, strict_json, wide

TRUTH, RELEASE = noisy_pair()


def scored(release, truth=TRUTH, **options):
    return fs.score(wide(truth), wide(release), **KEYS | options)


def test_a_vanished_area_accounts_for_the_whole_change(cli, tmp_path):
    broken = {key: cells for key, cells in TRUTH.items() if key[0] != "area0002"}
    a, b = tmp_path / "a", tmp_path / "b"
    scored(TRUTH, out=a, gate="score>=0.9")
    scored(broken, out=b, gate="score>=0.9")
    changes = strict_json(cli("diff", a, b, "--json", "--top", 2).stdout)
    assert changes["warnings"] == []
    assert changes["figures"]["score"] == {"a": 1, "b": 0.75, "change": -0.25}
    assert [(x["where"], x["contribution"]) for x in changes["by_map"]["top"]] == [({"area": "area0002"}, -0.25)]
    assert (len(changes["by_time"]["top"]), changes["by_time"]["rest"]["count"]) == (2, 4)
    lost = sum(cells["kind0"] for key, cells in TRUTH.items() if key not in broken)
    assert [changes["by_category"]["top"][0][name] for name in ("where", "b_error")] == [{"category": "kind0"}, -lost]
    text = cli("diff", a, b).stdout
    assert all(words in text for words in ("1.0000 to 0.7500", "area0002", "FAILED 1 of 1", "kind0"))


@pytest.mark.parametrize("top", [0, 2, 100])
def test_contributions_add_up_with_rows_on_one_side_and_keys_of_other_types(top):
    a = scored(RELEASE | {("east", 7): {"kind0": 5}})
    later = wide(noisy_pair(seed=1)[1] | {("west", 1): {"kind0": 5}}).with_columns(pl.col("month").cast(pl.String))
    b = fs.score(wide(TRUTH), pl.concat([later, later.head(1).with_columns(month=pl.lit("late"))]), **KEYS)
    changes = fs.diff(a, b, top=top)
    assert not changes["truths_differ"]
    for table, count in (("by_map", 6), ("by_time", 8)):
        found = changes[table]
        assert (found["count"], found["only_in_a"], found["only_in_b"]) == (count, 1, 1)
        total = sum(line["contribution"] for line in [*found["top"], found["rest"]])
        assert total == pytest.approx(b.score - a.score, abs=1e-12)


def test_other_settings_and_another_truth_are_warned_of(cli, tmp_path):
    scored(RELEASE, out=tmp_path / "a")
    scored(RELEASE, noisy_pair(seed=1)[0], threshold=0.1, errors=True, out=tmp_path / "b")
    assert "Not like for like" in cli("diff", tmp_path / "a", tmp_path / "b").stdout
    warnings = cli("diff", tmp_path / "a", tmp_path / "b", "--json").stderr
    assert "--threshold is '0.05' in A and '0.1' in B" in warnings
    assert "truth's totals differ" in warnings


def test_groups_meet_by_value_under_odd_names(cli):
    def grouped(epsilons):
        names = {"area": "^a.*$", "month": "score"}
        release = pl.concat(wide(RELEASE).with_columns(epsilon=pl.lit(epsilon)) for epsilon in epsilons).rename(names)
        return fs.score(wide(TRUTH).rename(names), release, map_keys="^a.*$", time_keys="score", by="epsilon")

    a, b = grouped([1.0, 0.5]), grouped(["1", "[red]none"])
    changes = fs.diff(a, b, top=100)
    found = {group["only_in"]: group["figures"]["score"]["change"] for group in changes["groups"]}
    assert found == {"a": None, "b": None, None: pytest.approx(0)}
    assert (changes["warnings"], changes["by_map"]["count"]) == ([], 12)
    assert list(changes["by_time"]["top"][0]["where"]) == ["epsilon", "score"]
    assert "[red]none" in cli("diff", a.path, b.path).stdout


def test_a_result_does_not_differ_from_itself(cli):
    result = scored(RELEASE, time_keys=None, map_keys="area,month")
    changes = fs.diff(result, result.path)
    assert (changes["by_map"]["top"], changes["by_time"], changes["by_category"]["top"]) == ([], None, [])
    assert "No summary figure changed" in cli("diff", result.path, result.path).stdout


def test_what_cannot_be_compared(tmp_path):
    result = scored(RELEASE)
    with pytest.raises(fs.InputError, match="map_keys= is 'area' in A and 'area', 'month' in B"):
        fs.diff(result, scored(RELEASE, time_keys=None, map_keys="area,month"))
    with pytest.raises(fs.InputError, match="not a result folder"):
        fs.diff(result, tmp_path)
    with pytest.raises(fs.InputError, match="top="):
        fs.diff(result, result, top=-1)
