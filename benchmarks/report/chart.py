"""Time and memory against rows."""

from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, NullFormatter

from benchmarks.report.figures import Point


def draw(points: list[Point], path: Path) -> None:
    """Write the chart as SVG."""
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    time, memory = figure.subplots(1, 2)
    for index, series in enumerate(dict.fromkeys(point.series for point in points)):
        own = sorted((point for point in points if point.series == series), key=lambda point: point.rows)
        rows, color = [point.rows for point in own], f"C{index}"
        time.plot(rows, [point.seconds for point in own], "o-", color=color, label=series)
        memory.plot(rows, [point.anonymous_gb for point in own], "o-", color=color, label=f"{series}, anonymous")
        memory.plot(rows, [point.resident_gb for point in own], "x:", color=color, label=f"{series}, resident")
    time.set(ylabel="seconds", yscale="log", title="Time")
    time.yaxis.set_major_formatter("{x:g}")
    memory.set(ylabel="GB", ylim=(0, 1.5 * max(point.resident_gb for point in points)), title="Peak memory")
    for axes in (time, memory):
        axes.set(xlabel="rows", xscale="log")
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.grid(alpha=0.3)
        axes.legend(fontsize="small", frameon=False, loc="upper left")
    # With fixed ids and no date, the file changes only where the figures do.
    with mpl.rc_context({"svg.hashsalt": "fastscore", "svg.fonttype": "none"}):
        figure.savefig(path, metadata={"Date": None})
