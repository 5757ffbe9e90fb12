"use strict";

const RELEASES = distinct(DATA.results, "release");
const TITLES = DATA.regressions.map((regression) => regression.title);
const chosen = { release: RELEASES[0], regression: 0 };

// Draw each measure against ε, for the regression with this index or, with -1, for all of them together.
function drawCurves(index) {
  const isPooled = index < 0;
  const results = isPooled ? DATA.results : DATA.byRegression.filter((line) => line.regression === index);
  const regressions = isPooled ? DATA.regressions : [DATA.regressions[index]];
  const ceilings = regressions.map((regression) => regression.ceiling);
  const meanCeiling = ceilings.reduce((sum, ceiling) => sum + ceiling) / ceilings.length;
  for (const [measure, title] of Object.entries(DATA.measures)) {
    const marks = measure === "good_runs" && ceilings[0] !== null ? [{ y: meanCeiling, text: "the ceiling" }] : [];
    const yAxis = { title, rangemode: "tozero", tickformat: measure === "odds_ratio_distance" ? "" : "~%" };
    const figuresOf = (line) => ({ mean: line[measure], ...line.intervals[measure] });
    drawAgainstEpsilon(measure, results, figuresOf, yAxis, marks);
  }
}

// Return one side's odds ratios and their intervals. Each level has a row, and `shift` is how far down it they stand.
function forestTrace(lines, levelNames, { side, label, shift }) {
  const ratios = lines.map((line) => line[`${side}_odds_ratio`]);
  const distancesTo = (end) => lines.map((line, row) => Math.abs((line[`${side}_${end}`] ?? ratios[row]) - ratios[row]));
  return {
    label,
    mode: "markers",
    x: ratios,
    y: lines.map((_, row) => row + shift),
    text: levelNames.map(plain),
    hoverinfo: "x+text+name",
    error_x: { array: distancesTo("high"), arrayminus: distancesTo("low"), thickness: 1.5, width: 0 },
  };
}

function drawForest() {
  const lines = DATA.oddsRatios.filter((line) => line.release === chosen.release && line.regression === chosen.regression);
  const { references, importances } = DATA.regressions[chosen.regression];
  const levelNames = lines.map((line) => `${line.predictor}: ${line.level} (against ${references[line.predictor]})`);
  const traces = [
    forestTrace(lines, levelNames, { side: "truth", label: "Truth", shift: 0.55 }),
    forestTrace(lines, levelNames, { side: "release", label: "Release", shift: 0.78 }),
  ];
  const drawnValues = lines.flatMap((line) => [
    line.truth_low, line.truth_odds_ratio, line.truth_high,
    line.release_low, line.release_odds_ratio, line.release_high,
  ]);
  const noEffect = {
    type: "line", x0: 1, x1: 1, yref: "paper", y0: 0, y1: 1,
    line: { color: colour("muted"), width: 1, dash: "dot" },
  };
  byId("forest").style.height = `${60 + 50 * lines.length}px`;
  // Each name stands above its row, which leaves the whole width to the intervals.
  draw("forest", traces, {
    x: { title: "Odds ratio", logOf: [1, ...drawnValues] },
    y: { tickvals: lines.map((_, row) => row), showticklabels: false, range: [lines.length, 0] },
    notes: levelNames.map((text, row) => ({ text, y: row + 0.22 })),
    shapes: [noEffect],
  });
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
});
