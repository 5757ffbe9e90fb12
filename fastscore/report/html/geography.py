"""GeoJSON as SVG outlines. They need no base map or network, and rings may wind either way."""

import json
import math
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from fastscore.core import stores
from fastscore.core.errors import InputError, first_few, plural, quoted
from fastscore.core.stores import Location
from fastscore.report.html.views import View, collect, count_lines, spelled
from fastscore.results.result import Result

GRIDS = (4000, 2000, 1000, 500, 250)  # How many steps the drawing's longer side may have, from the finest.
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


class _Naming(NamedTuple):
    """The names that one property gives to the shapes."""

    names: list[str]  # Each shape's segment or, if it has none, the property's text.
    segments_named: int


def segment_name(view: View) -> pl.Expr:
    """Return an expression for what a shape's property must equal: the map keys, comma-separated."""
    schema = view.table("by_map").collect_schema()
    parts = []
    for key in view.keys("map"):
        text = pl.col(key).cast(pl.String)
        if schema[key].is_float():
            text = text.str.strip_suffix(".0")
        parts.append(text.fill_null(""))
    return pl.concat_str(parts, separator=",").alias("name")


def read_outlines(path: Location, key: str | None, result: Result, left_out: list[str]) -> Outlines:
    """Read a GeoJSON file, and name its shapes by the property `key`, or by the one that names the most segments."""
    features = _read_features(path)
    properties = list(dict.fromkeys(name for feature in features for name in feature.properties))
    if key is not None and key not in properties:
        raise InputError(
            f"No shape in {path} has the property {quoted(key)}. Set --geojson-key to one of {first_few(properties)}."
        )
    view = View(result)
    segments = collect(view.table("by_map").select(segment_name(view)).unique()).lazy()
    candidates = [key] if key else properties
    namings = [_naming_by(candidate, features, segments) for candidate in candidates]
    best = max(namings, key=lambda naming: naming.segments_named, default=None)
    if best is None or not best.segments_named:
        raise InputError(
            f"No shape in {path} is named after a map segment. --geojson-key must be a property that holds the "
            f"values of --map; the file has {first_few(properties) or 'none'}."
        )
    if missing := count_lines(segments) - best.segments_named:
        left_out.append(f"The map has no shape for {plural(missing, 'segment')}.")
    paths, size = _draw(_rejoined(features), path)
    return Outlines(best.names, paths, size)


def _naming_by(property_name: str, features: list[_Feature], segments: pl.LazyFrame) -> _Naming:
    values = [feature.properties.get(property_name) for feature in features]
    texts = [None if value is None else spelled(value) for value in values]
    matches = _matching_segments(texts, segments)
    names = [segment or text or "" for segment, text in zip(matches, texts, strict=True)]
    return _Naming(names, segments_named=len(set(matches) - {None}))


def _matching_segments(texts: list[str | None], segments: pl.LazyFrame) -> list[str | None]:
    """Return each text's segment: the one spelled alike, or else one that differs in trailing zeros, as 101.10 does."""
    trimmed = pl.col("name").str.replace_all(r"(\d)(?:\.0+|(\.\d*[1-9])0+)(,|$)", "${1}${2}${3}").alias("trimmed")
    shapes = pl.DataFrame({"name": texts}, {"name": pl.String}).with_columns(trimmed)
    is_similar = pl.col("trimmed").is_in(shapes["trimmed"].implode())
    similar = collect(segments.with_columns(trimmed).filter(is_similar)).sort("name")
    segment_names, shape_names = set(similar["name"]), set(texts)
    # A segment that has a shape of exactly its name gets no other.
    unclaimed = {trimmed_name: name for name, trimmed_name in similar.iter_rows() if name not in shape_names}
    return [name if name in segment_names else unclaimed.get(trimmed_name) for name, trimmed_name in shapes.iter_rows()]


def _read_features(path: Location) -> list[_Feature]:
    """Read the features that have polygons. A feature's `id` counts as one of its properties."""
    features = []
    try:
        document = json.loads(Path(stores.local_path(path)).read_bytes())
        for feature in document["features"]:
            if rings := _rings(feature.get("geometry")):
                properties = {"id": feature["id"]} if "id" in feature else {}
                features.append(_Feature(properties | (feature.get("properties") or {}), rings))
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
    """Return the rings of a geometry's polygons, each as points × (x, y). Points and lines have none."""
    if not geometry:
        return []
    kind = geometry["type"]
    if kind == "GeometryCollection":
        return [ring for member in geometry["geometries"] for ring in _rings(member)]
    coordinates = geometry["coordinates"]
    polygons = {"Polygon": [coordinates], "MultiPolygon": coordinates}.get(kind, [])
    rings = [np.array(ring, float)[:, [0, 1]] for polygon in polygons for ring in polygon if ring]
    if not all(np.isfinite(ring).all() for ring in rings):
        raise ValueError
    return rings


def _all_points(features: list[_Feature]) -> np.ndarray:
    return np.concatenate([ring for feature in features for ring in feature.rings])


def _rejoined(features: list[_Feature]) -> list[_Feature]:
    """Cut the globe where it is emptiest, so that shapes on both sides of 180° lie together."""
    points = _all_points(features)
    longitudes = np.unique(points[:, 0])
    is_projected = (np.abs(points) > (180.001, 90)).any()
    if len(longitudes) < 3 or is_projected:
        return features
    gaps = np.diff(longitudes)
    gap_across_180 = 360 - np.ptp(longitudes)
    if gaps.max() < gap_across_180 + LEAST_SAVING:
        return features
    cut = longitudes[gaps.argmax()]

    def moved_east(ring: np.ndarray) -> np.ndarray:
        is_west_of_cut = ring[:, :1] <= cut
        return np.where(is_west_of_cut, np.add(ring, (360, 0)), ring)

    return [feature._replace(rings=list(map(moved_east, feature.rings))) for feature in features]


def _draw(features: list[_Feature], path: Location) -> tuple[list[str], list[int]]:
    """Return each feature's SVG path and the drawing's size, on the finest grid at which they fit the page's budget."""
    points = _all_points(features)
    west, south = points.min(axis=0)
    east, north = points.max(axis=0)
    is_in_degrees = max(-west, east) <= 540 and max(-south, north) <= 90
    # A degree of longitude narrows away from the equator, and SVG's y points down.
    x_stretch = math.cos(math.radians((south + north) / 2)) if is_in_degrees else 1
    stretch = np.array([x_stretch, -1])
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
    """Spell a ring as whole steps from its first point. One that shrinks to a point has no path."""
    snapped = ring.round().astype(int)
    steps = np.diff(snapped, axis=0)
    moves = " ".join(map(str, steps[steps.any(axis=1)].ravel().tolist()))
    return f"M{snapped[0, 0]} {snapped[0, 1]}l{moves}z" if moves else ""
