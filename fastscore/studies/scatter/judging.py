"""The measures of one release, under each colour scale."""

from collections.abc import Callable, Sequence

from fastscore import visual
from fastscore.kernels.jit import Floats
from fastscore.studies.scatter.design import COUNT_MEASURES, PICTURE_MEASURES, ScatterDesign
from fastscore.studies.scatter.scales import drawn
from fastscore.visual.grids import UndefinedMeasureError, enlarged
from fastscore.visual.similarity import PIXELS
from fastscore.visual.utility import FITTED, likeness
from fastscore.visual.utility import drawn as on_pixels


def _utility(reference: Floats, picture: Floats) -> float:
    return likeness(on_pixels(reference), on_pixels(picture), FITTED)


def _ms_ssim(reference: Floats, picture: Floats) -> float:
    side = len(reference)
    if side % len(picture) != 0:
        side = max(side, PIXELS)
    return visual.ms_ssim(enlarged(reference, (side, side)), enlarged(picture, (side, side)))


def _larger_ks(truth: Floats, release: Floats) -> float:
    return max(visual.ks(truth, release))


# Each grid goes straight to the measure's pixels: by way of a grid that it does not divide, its cells would shift.
_PICTURE_FUNCTIONS = {"utility": _utility, "ms_ssim": _ms_ssim}
_COUNT_FUNCTIONS: dict[str, Callable[[Floats, Floats], float]] = {
    "apqe": visual.apqe,
    "emd": visual.emd,
    "ks": _larger_ks,
    "scagnostics": visual.scagnostics_distance,
}


def _count_measure(name: str, truth: Floats, release: Floats) -> float | None:
    """Return one measure of two grids of counts, or None where it is undefined."""
    try:
        return _COUNT_FUNCTIONS[name](truth, release)
    except UndefinedMeasureError:
        return None


def picture_measures(reference: Floats, release: Floats, scale: str, names: Sequence[str]) -> dict[str, float]:
    """Draw a release in a colour scale, and measure it against the truth's shades, whose grid may be finer."""
    picture = drawn(release, scale)
    return {name: _PICTURE_FUNCTIONS[name](reference, picture) for name in names if name in PICTURE_MEASURES}


class ScatterJudge:
    """A judge of releases, which holds the truth's grids by their number of bins a side.

    Pictures face the truth at the finest grid: against a truth of its own size the coarsest would always win.
    """

    def __init__(self, truths: dict[int, Floats], design: ScatterDesign) -> None:
        self.truths = truths
        self.design = design
        self.reference = drawn(truths[max(truths)], design.truth_scale)

    def __call__(self, release: Floats) -> list[dict[str, object]]:
        """Return a line for each colour scale, with every measure of the design."""
        names = self.design.measures
        truth = self.truths[len(release)]
        of_counts = {name: _count_measure(name, truth, release) for name in names if name in COUNT_MEASURES}
        return [line | of_counts for line in self.pictures(release, names)]

    def pictures(self, release: Floats, names: Sequence[str]) -> list[dict[str, object]]:
        """Return a line for each colour scale, with only those of the named measures that judge pictures."""
        return [
            {"scale": scale, **picture_measures(self.reference, release, scale, names)} for scale in self.design.scale
        ]
