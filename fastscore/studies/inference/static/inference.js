"use strict";

const RELEASES = distinct(DATA.results, "release");
const TITLES = DATA.regressions.map((regression) => regression.title);
const chosen = { release: RELEASES[0], regression: 0 };

// `regression` is -1 for all of them together.
function drawCurves(regression) {
  const results = regression < 0 ? DATA.results : DATA.byRegression.filter((line) => line.regression === regression);
  const ceilings = (regression < 0 ? DATA.regressions : [DATA.regressions[regression]]).map((own) => own.ceiling);
  const ceiling = { y: ceilings.reduce((sum, own) => sum + own) / ceilings.length, text: "the ceiling" };
  for (const [measure, title] of Object.entries(DATA.measures)) {
    const marks = measure === "good_runs" && ceilings[0] !== null ? [ceiling] : [];
    const y = { title, rangemode: "tozero", tickformat: measure === "odds_ratio_distance" ? "" : "~%" };
    drawAgainstEpsilon(measure, results, (line) => ({ mean: line[measure], ...line.intervals[measure] }), y, marks);
  }
}

function drawForest() {
  const lines = DATA.oddsRatios.filter((line) => line.release === chosen.release && line.regression === chosen.regression);
  const { references, importances } = DATA.regressions[chosen.regression];
  const labels = lines.map((line) => `${line.predictor}: ${line.level} (against ${references[line.predictor]})`);
  const traces = [["truth", "Truth", 0.55], ["release", "Release", 0.78]].map(([side, label, shift]) => {
    const ratios = lines.map((line) => line[`${side}_odds_ratio`]);
    const reach = (end) => lines.map((line, at) => Math.abs((line[`${side}_${end}`] ?? ratios[at]) - ratios[at]));
    return {
      label, mode: "markers", x: ratios, y: lines.map((_, at) => at + shift), text: labels.map(plain), hoverinfo: "x+text+name",
      error_x: { array: reach("high"), arrayminus: reach("low"), thickness: 1.5, width: 0 },
    };
  });
  const ends = lines.flatMap((line) => ["truth", "release"].flatMap((side) => ["low", "odds_ratio", "high"].map((end) => line[`${side}_${end}`])));
  byId("forest").style.height = `${60 + 50 * lines.length}px`;
  // Each name stands above its row, which leaves the whole width to the intervals.
  draw("forest", traces, {
    x: { title: "Odds ratio", logOf: [1, ...ends] },
    y: { tickvals: lines.map((_, at) => at), showticklabels: false, range: [lines.length, 0] },
    notes: labels.map((text, at) => ({ text, y: at + 0.22 })),
    shapes: [{ type: "line", x0: 1, x1: 1, yref: "paper", y0: 0, y1: 1, line: { color: colour("muted"), width: 1, dash: "dot" } }],
  });
  const ranked = Object.entries(importances ?? {}).sort((a, b) => b[1] - a[1]).map(([name, share]) => `${name} ${percent(share)}`);
  byId("importances").textContent = ranked.length ? `Importance in the truth: ${ranked.join(", ")}.` : "";
}

function listFlips() {
  const sentences = DATA.flips[chosen.release];
  const item = (textContent) => element("li", { textContent });
  byId("flips").replaceChildren(...(sentences.length ? sentences : ["None."]).map(item));
}

if (byId("pooled")) fillPicker("pooled", ["All", ...TITLES], (at) => drawCurves(at - 1));
fillPicker("regression", TITLES, (at) => {
  chosen.regression = at;
  drawForest();
});
fillPicker("release", RELEASES, (at) => {
  chosen.release = RELEASES[at];
  drawForest();
  listFlips();
});
