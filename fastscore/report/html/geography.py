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
from fastscore.report.html.views import View, collect
from fastscore.results.result import Result

GRIDS = (4000, 2000, 1000, 500, 250)
MOST_BYTES = 2_500_000
MOST_SHAPES = 15_000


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
    keys = (pl.col(key).cast(pl.String).fill_null("") for key in view.keys("map"))
    return pl.concat_str(keys, separator=",").alias("name")


def read_outlines(path: Location, key: str | None, result: Result, left_out: list[str]) -> Outlines:
    """Without a key, the property that names the most segments is used."""
    features, view = _read_features(path), View(result)
    known = list(dict.fromkeys(name for feature in features for name in feature.properties))
    if key is not None and key not in known:
        raise InputError(
            f"No shape in {path} has the property {quoted(key)}. Set --geojson-key to one of {first_few(known)}."
        )
    segments = view.table("by_map").select(segment_name(view)).unique()
    names = {name: [_text(feature.properties.get(name)) for feature in features] for name in ([key] if key else known)}
    offered = list({text for texts in names.values() for text in texts if text is not None})
    found = set(collect(segments.filter(pl.col("name").is_in(offered)))["name"]) if offered else set()
    if not found:
        raise InputError(
            f"No shape in {path} is named after a map segment. --geojson-key must be a property that holds the "
            f"values of --map; the file has {first_few(known) or 'none'}."
        )
    best = max(names.values(), key=lambda texts: len(found.intersection(texts)))
    if missing := collect(segments.select(pl.len())).item() - len(found.intersection(best)):
        left_out.append(f"The map has no shape for {plural(missing, 'segment')}.")
    paths, size = _draw(features, path)
    return Outlines([name or "" for name in best], paths, size)


def _text(value: object) -> str | None:
    if value is None:
        return None
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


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


def _draw(features: list[_Feature], path: Location) -> tuple[list[str], list[int]]:
    """Snap to the finest grid at which the outlines fit the page's budget."""
    points = np.concatenate([ring for feature in features for ring in feature.rings])
    (west, south), (east, north) = points.min(axis=0), points.max(axis=0)
    in_degrees = max(-west, east) <= 360 and max(-south, north) <= 90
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
