"""All that `tabulate` is told."""

from collections.abc import Mapping
from typing import NamedTuple

from fastscore.core.settings import Measures, Metric, Output, Setting
from fastscore.tabulations.opening import ReadingRequest
from fastscore.tabulations.tabulate.design import TabulationDesign
from fastscore.tabulations.tabulate.kind import MEASURE_OPTIONS


class TabulateRequest(NamedTuple):
    """The options of one run, in their sections."""

    design: TabulationDesign
    reading: ReadingRequest
    metric: Metric
    measures: Measures
    output: Output

    @classmethod
    def pick(cls, options: Mapping[str, object]) -> "TabulateRequest":
        """Sort flat keywords into their sections, and check them."""
        return cls(
            TabulationDesign.pick(options),
            ReadingRequest.pick(options),
            Metric.pick(options),
            Measures.pick(options),
            Output.pick(options),
        )

    def recorded(self) -> dict[str, Setting]:
        """Return the `settings` that a summary records."""
        measures = {name: value for name, value in self.measures.deciding().items() if name in MEASURE_OPTIONS}
        return self.design.recorded() | self.reading.recorded() | self.metric.deciding() | measures
