"""GeoJSON as SVG outlines. They need no base map or network, and rings may wind either way."""

import json
import math
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from fastscore.core import stores
from fastscore.core.errors import InputError, first_few, plural, quoted
from fastscore.core.stores import Location
from fastscore.report.html.views import View, collect, spelled
from fastscore.results.result import Result

GRIDS = (4000, 2000, 1000, 500, 250)
MOST_BYTES = 2_500_000
MOST_SHAPES = 15_000
LEAST_SAVING = 60  # In degrees of longitude. A map of the whole world stays as it is.


class Outlines(NamedTuple):
    """Each shape's segment and SVG path, and the size of the drawing."""

    names: list[str]
    paths: list[str]
    size: list[int]


class _Feature(NamedTuple):
    properties: dict[str, object]
    rings: list[np.ndarray]


def segment_name(view: View) -> pl.Expr:
    """What a shape's property must equal: the map keys, comma-separated."""
    types = view.table("by_map").collect_schema()
    keys = (
        pl.col(key).cast(pl.String).str.strip_suffix(".0" if types[key].is_float() else "").fill_null("")
        for key in view.keys("map")
    )
    return pl.concat_str(keys, separator=",").alias("name")


def _segments_named(texts: list[str | None], segments: pl.LazyFrame) -> list[str | None]:
    """The segment of each name: the one spelled alike, or else one that differs in trailing zeros, as 101.10 does."""
    bare = pl.col("name").str.replace_all(r"(\d)(?:\.0+|(\.\d*[1-9])0+)(,|$)", "${1}${2}${3}").alias("bare")
    shapes = pl.DataFrame({"name": texts}, {"name": pl.String}).with_columns(bare)
    near = collect(segments.with_columns(bare).filter(pl.col("bare").is_in(shapes["bare"].implode()))).sort("name")
    exact, taken = set(near["name"]), set(texts)
    spare = {short: name for name, short in near.iter_rows() if name not in taken}
    return [text if text in exact else spare.get(short) for text, short in shapes.iter_rows()]


def read_outlines(path: Location, key: str | None, result: Result, left_out: list[str]) -> Outlines:
    """Without a key, the property that names the most segments is used."""
    features, view = _read_features(path), View(result)
    known = list(dict.fromkeys(name for feature in features for name in feature.properties))
    if key is not None and key not in known:
        raise InputError(
            f"No shape in {path} has the property {quoted(key)}. Set --geojson-key to one of {first_few(known)}."
        )
    segments = collect(view.table("by_map").select(segment_name(view)).unique()).lazy()
    offered = [[_text(feature.properties.get(name)) for feature in features] for name in ([key] if key else known)]
    matches = [(texts, _segments_named(texts, segments)) for texts in offered]
    texts, named = max(matches, key=lambda match: len(set(match[1]) - {None}), default=([], []))
    if not (found := set(named) - {None}):
        raise InputError(
            f"No shape in {path} is named after a map segment. --geojson-key must be a property that holds the "
            f"values of --map; the file has {first_few(known) or 'none'}."
        )
    if missing := collect(segments.select(pl.len())).item() - len(found):
        left_out.append(f"The map has no shape for {plural(missing, 'segment')}.")
    paths, size = _draw(_rejoined(features), path)
    return Outlines([name or text or "" for name, text in zip(named, texts, strict=True)], paths, size)


def _text(value: object) -> str | None:
    return None if value is None else spelled(value)


def _read_features(path: Location) -> list[_Feature]:
    try:
        document = json.loads(Path(stores.local_path(path)).read_bytes())
        features = [
            _Feature(({"id": item["id"]} if "id" in item else {}) | (item.get("properties") or {}), rings)
            for item in document["features"]
            if (rings := _rings(item.get("geometry")))
        ]
    except OSError as error:
        raise InputError(f"The map {path} cannot be read: {error.strerror}. Check --geojson.") from None
    except (ValueError, KeyError, TypeError, AttributeError, IndexError):
        raise InputError(f"{path} is not a GeoJSON FeatureCollection. Check --geojson.") from None
    if not features:
        raise InputError(f"{path} has no polygons to shade. Check --geojson.")
    if len(features) > MOST_SHAPES:
        raise InputError(f"{path} has {len(features):,} shapes, and a report draws at most {MOST_SHAPES:,}.")
    return features


def _rings(geometry: dict[str, Any] | None) -> list[np.ndarray]:
    if not geometry:
        return []
    if geometry["type"] == "GeometryCollection":
        return [ring for member in geometry["geometries"] for ring in _rings(member)]
    shapes = defaultdict(list, Polygon=[geometry["coordinates"]], MultiPolygon=geometry["coordinates"])
    rings = [np.array(ring, float)[:, [0, 1]] for polygon in shapes[geometry["type"]] for ring in polygon if ring]
    if not all(np.isfinite(ring).all() for ring in rings):
        raise ValueError
    return rings


def _rejoined(features: list[_Feature]) -> list[_Feature]:
    """Cut the globe where it is emptiest, so that shapes on both sides of 180° lie together."""
    points = np.concatenate([ring for feature in features for ring in feature.rings])
    longitudes = np.unique(points[:, 0])
    if len(longitudes) < 3 or (np.abs(points) > (180.001, 90)).any():
        return features
    gaps = np.diff(longitudes)
    if gaps.max() < 360 - np.ptp(longitudes) + LEAST_SAVING:
        return features
    cut = longitudes[gaps.argmax()]
    return [
        feature._replace(rings=[ring + (ring[:, :1] <= cut) * (360, 0) for ring in feature.rings])
        for feature in features
    ]


def _draw(features: list[_Feature], path: Location) -> tuple[list[str], list[int]]:
    """Snap to the finest grid at which the outlines fit the page's budget."""
    points = np.concatenate([ring for feature in features for ring in feature.rings])
    (west, south), (east, north) = points.min(axis=0), points.max(axis=0)
    in_degrees = max(-west, east) <= 540 and max(-south, north) <= 90
    stretch = np.array([math.cos(math.radians((south + north) / 2)) if in_degrees else 1, -1])
    extent = np.array([east - west, south - north]) * stretch
    for grid in GRIDS:
        scale = grid / (extent.max() or 1)
        paths = [
            "".join(_ring_path((ring - (west, north)) * stretch * scale) for ring in feature.rings)
            for feature in features
        ]
        if sum(map(len, paths)) <= MOST_BYTES:
            return paths, [max(math.ceil(side * scale), 1) for side in extent]
    raise InputError(f"The outlines in {path} are too detailed for one page. Simplify them first.")


def _ring_path(ring: np.ndarray) -> str:
    snapped = ring.round().astype(int)
    steps = np.diff(snapped, axis=0)
    moves = " ".join(map(str, steps[steps.any(axis=1)].ravel().tolist()))
    return f"M{snapped[0, 0]} {snapped[0, 1]}l{moves}z" if moves else ""
