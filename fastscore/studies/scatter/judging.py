"""The measures of one release, under each colour scale."""

from collections.abc import Callable, Sequence

from fastscore import visual
from fastscore.kernels.jit import Floats
from fastscore.studies.scatter.design import OF_COUNTS, OF_PICTURES, ScatterDesign
from fastscore.studies.scatter.scales import drawn
from fastscore.visual.grids import UndefinedMeasureError, enlarged
from fastscore.visual.similarity import PIXELS
from fastscore.visual.utility import FITTED, likeness
from fastscore.visual.utility import drawn as on_pixels

_OF_COUNTS: dict[str, Callable[[Floats, Floats], float]] = {
    "apqe": visual.apqe,
    "emd": visual.emd,
    "ks": lambda truth, release: max(visual.ks(truth, release)),
    "scagnostics": visual.scagnostics_distance,
}


def _utility(reference: Floats, picture: Floats) -> float:
    return likeness(on_pixels(reference), on_pixels(picture), FITTED)


def _ms_ssim(reference: Floats, picture: Floats) -> float:
    side = max(len(reference), PIXELS) if len(reference) % len(picture) else len(reference)
    return visual.ms_ssim(enlarged(reference, (side, side)), enlarged(picture, (side, side)))


# Each grid goes straight to the measure's pixels: by way of a grid that it does not divide, its cells would shift.
_OF_PICTURES = {"utility": _utility, "ms_ssim": _ms_ssim}


def _where_defined(name: str, truth: Floats, release: Floats) -> float | None:
    try:
        return _OF_COUNTS[name](truth, release)
    except UndefinedMeasureError:
        return None


def picture_measures(reference: Floats, release: Floats, scale: str, names: Sequence[str]) -> dict[str, float]:
    """A release as it is drawn, against shades of the truth that may be finer."""
    picture = drawn(release, scale)
    return {name: _OF_PICTURES[name](reference, picture) for name in names if name in OF_PICTURES}


class ScatterJudge:
    """Pictures face the truth at the finest grid: against a truth of its own size the coarsest would always win."""

    def __init__(self, truths: dict[int, Floats], design: ScatterDesign) -> None:
        self.truths, self.design = truths, design
        self.reference = drawn(truths[max(truths)], design.truth_scale)

    def __call__(self, release: Floats) -> list[dict[str, object]]:
        """A line for each colour scale."""
        names, truth = self.design.measures, self.truths[len(release)]
        of_counts = {name: _where_defined(name, truth, release) for name in names if name in OF_COUNTS}
        return [line | of_counts for line in self.pictures(release, names)]

    def pictures(self, release: Floats, names: Sequence[str]) -> list[dict[str, object]]:
        """The same lines, with only these measures of pictures."""
        return [
            {"scale": scale, **picture_measures(self.reference, release, scale, names)} for scale in self.design.scale
        ]
