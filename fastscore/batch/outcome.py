"""What came of each job, and of the batch."""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING

from fastscore.core.errors import BAD_INPUT, FAILURE, GATE_FAILED, plural
from fastscore.results.display import Displayed, groups_in
from fastscore.results.kinds import release_kind_of
from fastscore.results.summary import Summary, figure_at

if TYPE_CHECKING:
    from rich.console import RenderableType

_VERDICTS = {0: "passed", GATE_FAILED: "failed", BAD_INPUT: "bad input", FAILURE: "error"}


@dataclass(frozen=True, repr=False)
class JobOutcome(Displayed):
    """One job. A skipped one keeps the status, messages and summary of the run that scored it."""

    name: str
    exit_status: int
    messages: list[str]  # Why it did not pass.
    skipped: bool = False
    out: str | None = None
    summary: Summary | None = None
    change: float | None = None  # In the score, since the last run with the same name and settings.
    seconds: float = 0.0
    date: str | None = None
    show: tuple[str, ...] = ()  # The figures that the jobs file wants shown.

    @property
    def title(self) -> str:
        """Its name, and its date if it has one."""
        return f"{self.name} {self.date}" if self.date else self.name

    @property
    def verdict(self) -> str:
        """The exit status in words."""
        return _VERDICTS[self.exit_status]

    @property
    def score(self) -> float | None:
        """The headline, which for `marginals` is the k-marginal score. It is None for `values`, and after an error."""
        if not self.summary:
            return None
        headline: float | None = figure_at(self.summary, release_kind_of(self.summary).headline)
        return headline

    def _subject(self) -> str:
        return groups_in(self.summary or {})

    def _figures(self) -> list[str]:
        has_one_score = self.score is not None and not self._subject()
        return ["title", "verdict", "score"] if has_one_score else ["title", "verdict"]

    def _view(self) -> "RenderableType":
        return BatchOutcome([self], history="", junit="", messages=[])._view()

    def _warnings(self) -> list[str]:
        return self.summary["warnings"] if self.summary else []


@dataclass(frozen=True, repr=False)
class BatchOutcome(Displayed):
    """Every job, in the order of the file, and where the history and the JUnit file are."""

    jobs: list[JobOutcome]
    history: str
    junit: str
    messages: list[str]  # What went wrong outside any job.

    @property
    def exit_status(self) -> int:
        """The worst exit status of any job."""
        return FAILURE if self.messages else max(job.exit_status for job in self.jobs)

    @property
    def passed(self) -> bool:
        """Whether every job was scored and every gate held."""
        return self.exit_status == 0

    def _subject(self) -> str:
        return plural(len(self.jobs), "job")

    def _figures(self) -> list[str]:
        return ["passed", "exit_status"]

    def _view(self) -> "RenderableType":
        from fastscore.batch.view import batch_with_messages

        return batch_with_messages(self)

    def _warnings(self) -> list[str]:
        return [f"{job.title}: {warning}" for job in self.jobs for warning in job._warnings()]

    def as_dict(self) -> dict[str, object]:
        """Return what --json prints."""
        jobs = [{"name": job.name, "verdict": job.verdict, "score": job.score} | asdict(job) for job in self.jobs]
        return {"exit_status": self.exit_status, "passed": self.passed} | vars(self) | {"jobs": jobs}
