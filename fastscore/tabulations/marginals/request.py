"""All that `marginals` is told."""

from collections.abc import Mapping
from typing import NamedTuple

from fastscore.core.settings import Output, Setting
from fastscore.tabulations.marginals.design import DisclosureDesign, MarginalsDesign
from fastscore.tabulations.opening import ReadingRequest


class MarginalsRequest(NamedTuple):
    """The options of one run, in their sections."""

    design: MarginalsDesign
    disclosure: DisclosureDesign
    reading: ReadingRequest
    output: Output

    @classmethod
    def pick(cls, options: Mapping[str, object]) -> "MarginalsRequest":
        """Sort flat keywords into their sections, and check them."""
        return cls(
            MarginalsDesign.pick(options),
            DisclosureDesign.pick(options),
            ReadingRequest.pick(options),
            Output.pick(options),
        )

    def recorded(self) -> dict[str, Setting]:
        """Return the `settings` that a summary records."""
        return self.design.deciding() | self.disclosure.deciding() | self.reading.recorded()
