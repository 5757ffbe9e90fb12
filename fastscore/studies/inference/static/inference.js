"use strict";

const RELEASES = distinct(DATA.results, "release");
const TITLES = DATA.regressions.map((regression) => regression.title);
const chosen = { release: DATA.results.find((line) => line.isChoice)?.release ?? RELEASES[0], regression: 0 };
const NAME_LINE = 18; // The height of a line of a level's name, in pixels.
const INTERVALS_HEIGHT = 32; // That of its two intervals, which lie below the name.

// Draw each measure against the budget, for the regression with this index or, with -1, for all of them together.
function drawCurves(index) {
  const isPooled = index < 0;
  const results = isPooled ? DATA.results : DATA.byRegression.filter((line) => line.regression === index);
  const regressions = isPooled ? DATA.regressions : [DATA.regressions[index]];
  const ceilings = regressions.map((regression) => regression.ceiling);
  const meanCeiling = ceilings.reduce((sum, ceiling) => sum + ceiling) / ceilings.length;
  for (const [measure, title] of Object.entries(DATA.measures)) {
    const marks = measure === "good_runs" && ceilings[0] !== null ? [{ y: meanCeiling, text: "the ceiling" }] : [];
    const y = { title, rangemode: "tozero", tickformat: measure === "odds_ratio_distance" ? "" : "~%" };
    const figures = (line) => ({ mean: line[measure], ...line.intervals[measure] });
    drawAgainstBudget(measure, results, { measure, figures, y, marks });
  }
  byId("pooled-shown").textContent = isPooled ? "" : `They are drawn for ${TITLES[index]}.`;
}

// Return one side's odds ratios and their intervals. `heights` says how far down the chart each one stands.
function forestTrace(lines, levelNames, { side, label, heights }) {
  const ratios = lines.map((line) => line[`${side}_odds_ratio`]);
  const distancesTo = (end) => lines.map((line, row) => Math.abs((line[`${side}_${end}`] ?? ratios[row]) - ratios[row]));
  return {
    label,
    mode: "markers",
    x: ratios,
    y: heights,
    text: levelNames.map(plain),
    hoverinfo: "x+text+name",
    error_x: { array: distancesTo("high"), arrayminus: distancesTo("low"), thickness: 1.5, width: 0 },
  };
}

// Stack a row for each level, in pixels. Its name stands above its intervals, on as many lines as it needs.
function forestRows(levelNames) {
  const lettersOnALine = Math.max(Math.floor((byId("forest").clientWidth - 40) / 7.5), 10);
  let bottom = 0;
  return levelNames.map((name) => {
    const top = bottom;
    const notes = linesOf(name, lettersOnALine).map((text, line) => ({ text, y: top + NAME_LINE * (line + 0.6) }));
    bottom += NAME_LINE * notes.length + INTERVALS_HEIGHT;
    return { top, bottom, notes };
  });
}

function drawForest() {
  const lines = DATA.oddsRatios.filter((line) => line.release === chosen.release && line.regression === chosen.regression);
  const { references, importances } = DATA.regressions[chosen.regression];
  const levelNames = lines.map((line) => `${line.predictor}: ${line.level} (against ${references[line.predictor]})`);
  const rows = forestRows(levelNames);
  const height = rows.at(-1)?.bottom ?? 0;
  const traces = [
    forestTrace(lines, levelNames, { side: "truth", label: "Truth", heights: rows.map((row) => row.bottom - 22) }),
    forestTrace(lines, levelNames, { side: "release", label: "Release", heights: rows.map((row) => row.bottom - 11) }),
  ];
  const drawnValues = lines.flatMap((line) => [
    line.truth_low, line.truth_odds_ratio, line.truth_high,
    line.release_low, line.release_odds_ratio, line.release_high,
  ]);
  const noEffect = {
    type: "line", x0: 1, x1: 1, yref: "paper", y0: 0, y1: 1,
    line: { color: colour("muted"), width: 1, dash: "dot" },
  };
  byId("forest").style.height = `${70 + height}px`;
  draw("forest", traces, {
    x: { title: "Odds ratio", logOf: [1, ...drawnValues] },
    y: { tickvals: rows.map((row) => row.top), showticklabels: false, range: [height, 0] },
    notes: rows.flatMap((row) => row.notes),
    shapes: [noEffect],
  });
  byId("shown").textContent = `For ${TITLES[chosen.regression]}, with ${chosen.release}.`; // A picker cuts long names.
  listImportances(importances);
}

function listImportances(importances) {
  const ranked = Object.entries(importances ?? {})
    .sort(([, first], [, second]) => second - first)
    .map(([name, share]) => `${name} ${percent(share)}`);
  byId("importances").textContent = ranked.length ? `Importance in the truth: ${ranked.join(", ")}.` : "";
}

function listFlips() {
  const sentences = DATA.flips[chosen.release];
  const shown = sentences.length ? sentences : ["None."];
  byId("flips").replaceChildren(...shown.map((textContent) => element("li", { textContent })));
}

if (byId("pooled")) fillPicker("pooled", ["All", ...TITLES], (index) => drawCurves(index - 1));
fillPicker("regression", TITLES, (index) => {
  chosen.regression = index;
  drawForest();
});
fillPicker("release", RELEASES, (index) => {
  chosen.release = RELEASES[index];
  drawForest();
  listFlips();
}, RELEASES.indexOf(chosen.release));

// The names are broken into lines for one width. Drawing changes the height, so it waits for the next frame.
let forestWidth = byId("forest").clientWidth;
new ResizeObserver(() => {
  if (forestWidth !== byId("forest").clientWidth) requestAnimationFrame(drawForest);
  forestWidth = byId("forest").clientWidth;
}).observe(byId("forest"));
