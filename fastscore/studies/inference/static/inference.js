"use strict";

const RELEASES = distinct(DATA.results, "release");
const TITLES = DATA.regressions.map((regression) => regression.title);
const chosen = { release: RELEASES[0], regression: 0 };

// `regression` is -1 for all of them together.
function drawCurves(regression) {
  const results = regression < 0 ? DATA.results : DATA.byRegression.filter((line) => line.regression === regression);
  const ceilings = (regression < 0 ? DATA.regressions : [DATA.regressions[regression]]).map((own) => own.ceiling);
  const ceiling = { y: ceilings.reduce((sum, own) => sum + own) / ceilings.length, text: "ceiling" };
  for (const [measure, title] of Object.entries(DATA.measures)) {
    const curves = distinct(results, "label").map((label) => {
      const points = results.filter((line) => line.label === label);
      return {
        name: plain(label), mode: "lines+markers", x: points.map((line) => line.epsilon), y: points.map((line) => line[measure]),
        error_y: intervalBars(points.map((line) => ({ mean: line[measure], ...line.intervals[measure] }))),
      };
    });
    const marks = measure === "good_runs" && ceilings[0] !== null ? [ceiling] : [];
    const y = { title, rangemode: "tozero", tickformat: measure === "odds_ratio_distance" ? "" : "~%" };
    draw(measure, curves, { ...againstEpsilon(distinct(results, "epsilon"), marks, 55), y });
  }
}

function drawForest() {
  const lines = DATA.oddsRatios.filter((line) => line.release === chosen.release && line.regression === chosen.regression);
  const { references, importances } = DATA.regressions[chosen.regression];
  const labels = lines.map((line) => plain(`${line.predictor}: ${line.level} (against ${references[line.predictor]})`));
  const traces = [["truth", "Truth", -0.15], ["release", "Release", 0.15]].map(([side, name, shift]) => {
    const ratios = lines.map((line) => line[`${side}_odds_ratio`]);
    const reach = (end) => lines.map((line, at) => Math.abs((line[`${side}_${end}`] ?? ratios[at]) - ratios[at]));
    return {
      name, mode: "markers", x: ratios, y: lines.map((_, at) => at + shift), text: labels, hoverinfo: "x+text+name",
      error_x: { array: reach("high"), arrayminus: reach("low"), thickness: 1.5, width: 0 },
    };
  });
  const height = 110 + 30 * lines.length;
  byId("forest").style.height = `${height}px`;
  draw("forest", traces, {
    height,
    x: { title: "Odds ratio", type: "log" },
    y: { tickvals: lines.map((_, at) => at), ticktext: labels, range: [lines.length - 0.5, -0.5], showgrid: false },
    shapes: [{ type: "line", x0: 1, x1: 1, yref: "paper", y0: 0, y1: 1, line: { color: colour("muted"), width: 1, dash: "dot" } }],
  });
  const ranked = Object.entries(importances ?? {}).sort((a, b) => b[1] - a[1]).map(([name, share]) => `${name} ${percent(share)}`);
  byId("importances").textContent = ranked.length ? `Importance in the truth: ${ranked.join(", ")}.` : "";
}

function listFlips() {
  const sentences = DATA.flips[chosen.release];
  const item = (textContent) => Object.assign(document.createElement("li"), { textContent });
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
