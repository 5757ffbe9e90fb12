// The closer look of a result's report.
"use strict";

const PENALTIES = { jsd: "Shares differ", mpp: "False categories", bp: "Totals differ", rcp: "Ranks change" };
const CELLS = ["tp", "fp", "fn", "tn"];
const WORST_LISTED = 8;

function chooseSegment(index) {
  pick("segment", index);
  byId("segment-card").scrollIntoView({ behavior: "smooth", block: "nearest" });
}

function showScores({ scores }) {
  const width = 1 / scores.length;
  const middles = scores.map((_, bin) => (bin + 0.5) * width);
  draw("scores", [{
    type: "bar", x: middles, y: scores, marker: { color: middles.map(shade) },
    customdata: scores.map((_, bin) => `${fixed(bin * width)} to ${fixed((bin + 1) * width)}`),
    hovertemplate: "%{y:,} rows score %{customdata}<extra></extra>",
  }], { x: { title: "Score", range: [0, 1], dtick: 0.2, showgrid: false }, y: { title: "Rows" } });
}

function mainPenalty(segment) {
  const largest = Object.keys(PENALTIES).reduce((most, name) => (segment[name] > segment[most] ? name : most));
  return segment[largest] ? PENALTIES[largest] : "None";
}

function showWorst({ segments }) {
  fillTable("worst", segments.slice(0, WORST_LISTED).map((segment, index) => [
    element("button", { textContent: segment.label, onclick: () => chooseSegment(index) }),
    fixed(segment.score),
    amount(segment.truth_total),
    amount(segment.release_total),
    mainPenalty(segment),
  ]));
}

function showHeat({ segments, periods }) {
  draw("heat", [{
    type: "heatmap", zmin: 0, zmax: 1, hoverongaps: false,
    xgap: byId("heat").clientWidth / segments.length > 7 ? 1 : 0, ygap: periods.length <= 60 ? 1 : 0,
    z: periods.map((_, point) => segments.map((segment) => segment.scores[point])),
    text: periods.map((period) => segments.map((segment) => plain(`${segment.label}, ${period}`))),
    colorscale: RAMP.map((rgb, stop) => [stop / (RAMP.length - 1), `rgb(${rgb})`]),
    showscale: false,
    hovertemplate: "%{text}<br>Score %{z:.2f}<extra></extra>",
  }], {
    x: { labels: segments.map((segment) => segment.label), upright: true },
    y: { labels: periods, autorange: "reversed", title: "Period" },
  });
  byId("heat").removeAllListeners("plotly_click");
  byId("heat").on("plotly_click", ({ points }) => chooseSegment(points[0].x));
}

function describeFit({ r2, shifted_r2, correlation }) {
  if (r2 === null) return "The truth does not change over time, so r² is undefined.";
  return `Over time r² is ${fixed(r2)}, or ${fixed(shifted_r2)} without the difference in level. `
    + `The correlation is ${fixed(correlation)}.`;
}

// Fill the card of one segment or one category, as `kind` says.
function showEntry(kind, entry, periods) {
  byId(`${kind}-facts`).textContent = [
    "score" in entry ? `${entry.label} scores ${fixed(entry.score)}.` : "",
    `The true total is ${amount(entry.truth_total)}, and the release has ${amount(entry.release_total)}.`,
    periods ? describeFit(entry) : "",
  ].join(" ");
  showMatrix(`${kind}-matrix`, entry);
  if (entry.truth) showTotals(`${kind}-curve`, entry, periods);
}

function showMatrix(id, entry) {
  const cellCount = CELLS.reduce((sum, name) => sum + entry[name], 0) || 1;
  for (const name of CELLS) {
    const box = byId(id).querySelector(`.${name}`);
    box.querySelector("b").textContent = percent(entry[name] / cellCount);
    box.querySelector("small").textContent = `${amount(entry[name])} ${entry[name] === 1 ? "cell" : "cells"}`;
  }
}

function showTotals(id, entry, periods) {
  const curve = (label, y, line) => ({
    label, y, line, cliponaxis: false, mode: periods.length > 60 ? "lines" : "lines+markers", text: periods.map(plain),
    hovertemplate: `%{text}<br>${label} %{y:,}<extra></extra>`,
  });
  draw(id, [
    curve("Truth", entry.truth, { color: colour("ink"), width: 2 }),
    curve("Release", entry.release, { color: colour("release"), width: 2, dash: DASHES[0] }),
  ], { x: { labels: periods, title: "Period" }, y: { title: "Total", rangemode: "tozero" } });
}

function showFits({ fits }) {
  const tenths = Array.from({ length: 10 }, (_, tenth) => `${fixed(tenth / 10, 1)}–${fixed((tenth + 1) / 10, 1)}`);
  const bins = ["below −1", "−1 to 0", ...tenths];
  const colours = bins.map((_, bin) => shade(bin / (bins.length - 1)));
  ["Areas", "Categories"].forEach((title, index) => {
    if (!fits[index]) return;
    draw(`fits-${index}`, [{
      type: "bar", text: bins, textposition: "none", y: fits[index], marker: { color: colours },
      hovertemplate: "r² %{text}: %{y:,}<extra></extra>",
    }], { x: { title: "r²", labels: bins, upright: true }, y: { title, rangemode: "nonnegative" } });
  });
}

function showSizes({ sizes }) {
  const short = (edge) => edge.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 6 });
  const names = sizes.map(({ size_from, size_to }) =>
    size_to === null ? `${short(size_from)} or more` : `${short(size_from)}–${short(size_to)}`);
  draw("sizes", [{
    type: "bar", y: sizes.map((size) => size.mape), marker: { color: colour("kept") },
    hovertemplate: "%{y:.1f}%<extra></extra>",
  }], { x: { labels: names, upright: true, title: "True total" }, y: { title: "Mean miss, %" }, bargap: 0.3 });
  fillTable("size-table", sizes.map((size, index) => {
    const figures = [size.score, size.mape, size.mae, size.rmse, size.mean_error];
    return [names[index], amount(size.rows), ...figures.map((value) => fixed(value))];
  }));
}

function showHistory(lines) {
  const traces = lines.map(({ label, times, scores, passed }) => ({
    label, x: times, y: scores, mode: "lines+markers", cliponaxis: false,
    marker: {
      size: passed.map((hasPassed) => (hasPassed ? 7 : 12)),
      symbol: passed.map((hasPassed) => (hasPassed ? "circle" : "x")),
    },
  }));
  const title = distinct(lines, "field").length > 1 ? "" : plain(clipped(lines[0].field, 36));
  draw("history", traces, { x: { type: "date", title: "Time (UTC)" }, y: { title } });
}

function showGroup(dive) {
  if (byId("worst")) showWorst(dive);
  if (dive.scores) showScores(dive);
  if (dive.shades) showMap(dive);
  if (dive.sizes) showSizes(dive);
  if (byId("heat")) showHeat(dive);
  showFits(dive);
  for (const [kind, entries] of [["segment", dive.segments], ["category", dive.categories]]) {
    if (!entries.length) continue;
    const labels = entries.map((entry) => entry.label);
    // The choice is kept, so that one area can be followed across groups.
    const chosen = Math.max(labels.indexOf(byId(kind).value), 0);
    fillPicker(kind, labels, (index) => {
      showEntry(kind, entries[index], dive.periods);
      if (kind === "segment" && dive.shades) markShape(dive, entries[index].name);
    }, chosen);
  }
}

for (const ramp of document.querySelectorAll(".legend i")) {
  ramp.style.background = `linear-gradient(to right, ${RAMP.map((rgb) => `rgb(${rgb})`)})`;
}
if (byId("history")) showHistory(DATA.history);
if (DATA.dives.length) {
  const picker = byId("group");
  if (picker) picker.addEventListener("change", () => showGroup(DATA.dives[picker.selectedIndex]));
  else showGroup(DATA.dives[0]);
}
