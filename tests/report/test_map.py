"""The map: which shape is whose, and finding an area on it."""

import json

import polars as pl
import pytest

import fastscore as fs
from fastscore.report.html import deep_dive
from tests.helpers import KEYS, noisy_pair, wide
from tests.pages import flaws


def perfect(areas):
    table = pl.DataFrame({"area": areas, "a": 5})
    return fs.score(table, table, map_keys="area")


@pytest.mark.parametrize(
    ("areas", "shapes", "shades"),
    [
        ([101.0, 101.02, 102.0], ["101", "101.02", "102"], [1, 1, 1]),
        ([100.0, 101.1], ["100.00", "101.10", "1"], [1, 1, None]),
        (["101.00", "101.10"], [101, 101.1], [1, 1]),
        (["1.1", "x"], ["1.1", "1.10"], [1, None]),
    ],
)
def test_trailing_zeros_cost_no_area_its_shape(geojson, chart_data, areas, shapes, shades):
    data = chart_data(fs.build_report(perfect(areas), geojson=geojson(shapes)))
    assert data["dives"][0]["shades"] == shades


@pytest.mark.parametrize(("wests", "ratio"), [([178, -180], 4), ([-2, 0], 4), (range(-180, 180, 2), 360)])
def test_shapes_on_both_sides_of_180_degrees_lie_together(tmp_path, chart_data, wests, ratio):
    rings = [[[x, -0.5], [x + 2, -0.5], [x + 2, 0.5], [x, 0.5], [x, -0.5]] for x in wests]
    feature = {"id": "a", "geometry": {"type": "MultiPolygon", "coordinates": [[ring] for ring in rings]}}
    (path := tmp_path / "map.json").write_text(json.dumps({"features": [feature]}))
    width, height = chart_data(fs.build_report(perfect(["a"]), geojson=path))["outlines"]["size"]
    assert width / height == pytest.approx(ratio, rel=0.1)


def test_any_area_can_be_found(visit, geojson, monkeypatch):
    monkeypatch.setattr(deep_dive, "MOST_LISTED", 2)
    result = fs.score(*map(wide, noisy_pair()), **KEYS)
    scores = dict(result.by_map.select("area", "score").collect().rows())
    names = sorted(scores)
    page = visit(fs.build_report(result, geojson=geojson(names)).html)
    listed = page.locator("#segment option").all_text_contents()
    assert sorted(page.locator("#names text").all_text_contents()) == names

    def marked():
        return names[page.evaluate("DATA.outlines.paths").index(page.get_attribute("path.marked", "d"))]

    assert marked() == listed[0]
    page.fill("#find", listed[1].upper())
    page.press("#find", "Enter")
    assert marked() == page.input_value("#segment") == listed[1]
    page.fill("#find", listed[0][-3:])
    assert marked() == listed[0]
    page.fill("#find", "ÁREA")
    assert "Also matching: " in page.inner_text("#map-facts")
    other = next(name for name in names if name not in listed)
    page.locator("#shapes path").nth(names.index(other)).click()
    assert marked() == other
    assert page.inner_text("#map-facts").startswith(f"{other} scores {scores[other]:.2f}. It is not among")
    assert flaws(page) == []
