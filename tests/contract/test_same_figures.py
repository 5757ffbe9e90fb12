"""The same records give the same figures in every command: in any order, format, spelling, size of piece and place."""

import datetime as dt
from functools import cache

import openpyxl
import polars as pl
import pytest

import fastscore as fs
from tests.contract.commands import AREAS, COMMANDS, KINDS, people
from tests.helpers import assert_same_figures
from tests.tables.support import assert_says, save, shuffled

every_command = pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command.name)
BY_NAME = {command.name: command for command in COMMANDS}
with_keys = pytest.mark.parametrize(
    "command", [command for command in COMMANDS if command.reads_keys], ids=lambda command: command.name
)


@cache
def clean(name, kinds=3):
    """What plain words give. Another spelling of them has to give the same."""
    words = [f"kind {letter}" for letter in "abcdefgh"[:kinds]]
    outcome = BY_NAME[name](people(0, words), people(1, words))
    assert outcome.codes == []
    return outcome


def assert_clean(command, truth, release, kinds=3, **options):
    outcome = command(truth, release, **options)
    assert_same_figures(outcome.figures, clean(command.name, kinds).figures)
    assert outcome.codes == [], outcome.said


def spelt(spelling, command):
    """Return the truth's values, the release's and the options of one way to spell the kinds."""
    if spelling == "zones" and not command.sees_release_as_given:
        pytest.skip("the release's zone would not reach it")
    return SPELLINGS[spelling]


def as_workbook(frame, path):
    book = openpyxl.Workbook()
    for row in [frame.columns, *frame.rows()]:
        book.active.append(row)
    book.save(path.with_suffix(".xlsx"))
    return path.with_suffix(".xlsx")


def as_parts(frame, path):
    path.mkdir()
    for number, part in enumerate(frame.iter_slices(700)):
        part.write_parquet(path / f"{number}.parquet", row_group_size=300)
    return path


def as_partitions(frame, path):
    frame.write_parquet(path, partition_by="area")
    return path


def as_german_text(frame, path):
    text = frame.write_csv(separator=";", decimal_comma=True, line_terminator="\r\n")
    return save(path, text, "utf-8-sig")


def in_full_width(frame, path):
    wide_forms = {chr(code): chr(code + 0xFEE0) for code in range(0x21, 0x7F)}
    text = frame.cast(pl.String)
    is_typed_so = pl.int_range(pl.len()) % 7 == 3
    typed = text.with_columns(pl.when(is_typed_so).then(pl.all().str.replace_many(wide_forms)).otherwise(pl.all()))
    return save(path, typed.write_csv())


FORMS = {
    "reversed": lambda frame, _: frame.reverse(),
    "shuffled": lambda frame, _: shuffled(frame),
    "text": lambda frame, path: save(path, frame.write_csv(float_precision=2, quote_style="always")),
    "German text": as_german_text,
    "full-width letters": in_full_width,
    "group names above the header": lambda frame, path: save(path, "Who,,How much,\n" + frame.write_csv()),
    "JSON lines": lambda frame, path: save(path, frame.write_ndjson()),
    "workbook": as_workbook,
    "parts": as_parts,
    "partitions": as_partitions,
    "pandas": lambda frame, _: frame.to_pandas().astype({"kind": "category"}).set_index("area"),
    "32-bit floats": lambda frame, _: frame.cast({pl.Float64: pl.Float32}),
    "decimals": lambda frame, _: frame.cast({pl.Float64: pl.Decimal(9, 3)}),
}


@every_command
@pytest.mark.parametrize("form", FORMS)
def test_any_order_and_format(command, form, tmp_path):
    tables = [people(0), people(1)]
    side = 1 if command.has_release else 0
    tables[side] = FORMS[form](tables[side], tmp_path / "table")
    assert_clean(command, *tables)


@every_command
@pytest.mark.parametrize("threads", [1, 3])
def test_any_size_of_piece_and_number_of_threads(command, threads, tmp_path):
    paths = (save(tmp_path / f"{seed}.csv", shuffled(people(seed)).write_csv()) for seed in (0, 1))
    assert_clean(command, *paths, memory="1MB", threads=threads)


def instants(zone):
    hours = pl.Series([dt.datetime(2021, 3, 14, hour, tzinfo=dt.UTC) for hour in (3, 9, 23)])
    return hours.dt.convert_time_zone(zone)


DAYS = [dt.date(2020, 1, 2), dt.date(2020, 2, 1), dt.date(2020, 3, 13)]
# Each side's values, of which the first lines show only the first, and the keywords that they need.
SPELLINGS = {
    "letters that start as booleans do": (["F", "M", "N", "T", "Y"], ["F", "M", "N", "T", "Y"], {}),
    "digits and a letter": (["0", "1", "2", "N"], ["0", "1", "2", "N"], {}),
    "booleans": (["false", "true"], [0, 1], {}),
    "yes and no": (["N", "Y"], [False, True], {}),
    "months": ([4, 5, 6], ["Apr", "May", "Jun"], {}),
    "codes with points": (["1.1", "1.10", "1.2"], ["1.1", "1.10", "1.2"], {}),
    "fixed decimals": ([1.5, 2.25, 3.0], ["1.50", "2.25", "3.00"], {}),
    "32-bit floats": (pl.Series([0.1, 0.2, 0.3], dtype=pl.Float32), [0.1, 0.2, 0.3], {}),
    "decimal commas": (["0,5", "1,5", "2,25"], [0.5, 1.5, 2.25], {"decimal": ","}),
    "a late date that shows the month first": (["01/02/2020", "02/01/2020", "03/13/2020"], DAYS, {}),
    "dates as stated": (["02/01/2020", "01/02/2020", "13/03/2020"], DAYS, {"date_format": "%d/%m/%Y"}),
    "dates as digits": ([20200102, 20200201, 20200313], DAYS, {"date_format": "%Y%m%d"}),
    "a word before the dates": (
        ["0 unknown", "2 Jan 2020", "1 Feb 2020"],
        ["0 unknown", "2020-01-02", "2020-02-01"],
        {},
    ),
    "codes that start as dates do": (["1.02.10", "1.2.10", *"abcdef"], ["1.02.10", "1.2.10", *"abcdef"], {}),
    "zones": (instants("Asia/Tokyo"), instants("America/New_York").dt.to_string("iso"), {}),
    "one wall clock": (instants("Asia/Tokyo"), instants("Asia/Tokyo").dt.replace_time_zone(None), {}),
}


@with_keys
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_any_spelling_whichever_value_comes_first(command, spelling):
    ours, theirs, options = spelt(spelling, command)
    truth, release = people(0, ours), people(1, theirs)
    assert_clean(command, truth, release.reverse(), len(ours), **options)


on_a_cluster = pytest.mark.parametrize(
    "command", [command for command in COMMANDS if "--engine" in command.flags], ids=lambda command: command.name
)


def as_text_parts(frame, path):
    for number, part in enumerate(frame.iter_slices(1200)):
        save(path / f"{number}.csv", part.write_csv())
    return path


@on_a_cluster
def test_a_cluster_gives_the_same_figures(command, tmp_path):
    """Each task sees only some of the values, and yet has to read them as the others do."""
    ours, theirs, options = SPELLINGS["a late date that shows the month first"]
    truth = as_text_parts(people(0, ours), tmp_path / "truth")
    release = as_parts(people(1, theirs).reverse(), tmp_path / "release")
    outcome = command.on_cluster(truth, release, **options)
    assert_same_figures(outcome.figures, clean(command.name, len(ours)).figures)
    assert outcome.codes == [], outcome.said


@on_a_cluster
def test_a_cluster_gives_the_same_warnings(command, tmp_path):
    """Each fault is in the last lines, so that only a task can have met it."""
    if not command.sees_release_as_given:
        pytest.skip("the release's faults would not reach it")
    kinds = [*KINDS, "3.60610E+14", "Total"]
    truth, release = (people(seed, kinds).with_columns(count=1 + pl.int_range(pl.len()) % 3) for seed in (0, 1))
    truth[3500, "area"] = "44"
    release[3500, "area"] = "99001"
    release[3501, "count"] = -666666666
    paths = as_parts(truth, tmp_path / "truth"), as_text_parts(release, tmp_path / "release")
    options = {"lookup": pl.DataFrame({"area": [*AREAS, "44"], "region": ["a", "b", "b", "c"]})}
    if command.name == "tabulate":
        options["level"] = ["region", "area:2"]
    else:
        options["map_keys"] = ["region", "area:2"]
    outcome, expected = command.on_cluster(*paths, **options), command(*paths, **options)
    assert set(expected.codes) >= {"unmatched", "sentinel", "total", "rounded-codes", "uneven-codes"}
    assert outcome.warnings == expected.warnings
    assert_same_figures(outcome.figures, expected.figures)


@pytest.mark.parametrize(
    "command", [command for command in COMMANDS if "--where" in command.flags], ids=lambda command: command.name
)
@pytest.mark.parametrize("spelling", ["codes with points", "dates as digits", "months", "zones", "32-bit floats"])
def test_a_selection_meets_the_values_as_keys_do(command, spelling, tmp_path):
    ours, theirs, options = spelt(spelling, command)
    truth = people(0, ours)
    truth.write_parquet(path := tmp_path / "truth.parquet", row_group_size=500)
    meant = theirs[1] if command.has_release or spelling != "months" else ours[1]
    selected = command(path, people(1, theirs), where=f"kind={meant}", **options)
    expected = command(*(people(seed).filter(kind=KINDS[1]) for seed in (0, 1)))
    assert_same_figures(selected.figures, expected.figures)


@pytest.mark.parametrize("name", ["score", "tabulate", "marginals"])
@pytest.mark.parametrize("spelling", [way for way in SPELLINGS if "clock" not in way])
def test_a_lookup_meets_the_values_as_keys_do(name, spelling):
    ours, theirs, options = SPELLINGS[spelling]
    group = {"score": {"category": "group"}, "tabulate": {"table": "group"}, "marginals": {"columns": "group,amount"}}
    groups = [f"group {place}" for place in range(len(ours))]
    lookup = pl.DataFrame({"kind": theirs, "group": groups}).reverse()
    looked_up = BY_NAME[name](people(0, ours), people(1, ours), lookup=lookup, **options | group[name])
    stored = BY_NAME[name](*(people(seed, groups).rename({"kind": "group"}) for seed in (0, 1)), **group[name])
    assert_same_figures(
        looked_up.figures, {field: value for field, value in stored.figures.items() if field != "unmatched"}
    )
    assert looked_up.codes == []


@pytest.mark.parametrize(
    "command",
    [command for command in COMMANDS if "--cut" in command.flags and command.name != "values"],
    ids=lambda command: command.name,
)
def test_a_cut_places_ranges_and_blanks(command, tmp_path):
    amount, cut = pl.col("amount"), {"cut": command.options.get("cut", "amount=9.7,20.1")}
    written = pl.when(amount >= 45).then(pl.lit("45+")).when(amount >= 40).then(pl.lit("40 and over"))
    tables = [people(seed).with_columns(amount=pl.when(amount != 30).then(amount.clip(0, 40))) for seed in (0, 1)]
    typed = [
        people(seed).with_columns(amount=written.when(amount == 30).then(999).otherwise(amount)) for seed in (0, 1)
    ]
    expected, found = command(*tables, **cut).figures, command(*typed, **cut, missing_values=999).figures
    before_any_cut = ("truth_unique", "unique_matches", "new_record_share", "worst_ks", "worst_wasserstein")
    for name in before_any_cut:
        expected.pop(name, None)
    assert_same_figures(found, expected)
    straddling = people(0).cast(pl.String)
    straddling[2500, "amount"] = "20+"
    with pytest.raises(fs.InputError) as caught:
        command(save(tmp_path / "truth.csv", straddling.write_csv()), people(1), **cut)
    assert_says(str(caught.value), "truth.csv", "line 2502", "'20+'", "--cut")


@with_keys
def test_dates_that_could_be_read_both_ways_are_refused(command):
    ambiguous = ["01/02/2020", "02/01/2020", "03/04/2020"]
    with pytest.raises(fs.InputError, match="date_format="):
        command(people(0, ambiguous), people(1, ambiguous))


@every_command
def test_fixed_width_text_is_refused_by_that_name(command, tmp_path):
    frame = people(0).head(40)
    lines = ["".join(f"{value!s:<10}" for value in row) for row in [frame.columns, *frame.rows()]]
    with pytest.raises(fs.InputError, match="fixed-width"):
        command(save(tmp_path / "truth.txt", "\n".join(lines)), people(1))


def test_every_command_that_reads_a_table_is_in_the_contract():
    from fastscore.cli.main import app

    readers = {command.callback.__name__ for command in app.registered_commands} - {"check"}  # It runs `score`.
    reading = {name for name in readers if "--separator" in BY_NAME["score"]._replace(name=name).flags}
    assert reading == BY_NAME.keys()
