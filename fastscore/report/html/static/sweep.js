"use strict";

const distinct = (lines, field) => [...new Set(lines.map((line) => line[field]))];
const MEASURES = Object.keys(DATA.results[0].measures);
const SETTINGS = distinct(DATA.results, "setting");
const SHOWN_SHARES = [0, 0.1, 0.4, 0.8];
const chosen = { measure: MEASURES[0], setting: SETTINGS[0] };

function drawCurves() {
  const ofSetting = (line) => line.setting === chosen.setting;
  const figure = (part) => (line) => line.measures[chosen.measure][part];
  const results = DATA.results.filter(ofSetting);
  const curves = distinct(results, "label").map((label) => {
    const points = results.filter((line) => line.label === label);
    return {
      name: plain(label), mode: "lines+markers", x: points.map((line) => line.epsilon), y: points.map(figure("mean")),
      error_y: { array: points.map(figure("sd")), thickness: 1 },
    };
  });
  const references = DATA.references
    .filter((line) => ofSetting(line) && SHOWN_SHARES.includes(line.share) && figure("mean")(line) !== null)
    .map((line) => ({ y: figure("mean")(line), text: line.share ? `${100 * line.share}% sample` : "all zeros" }));
  const across = { type: "line", xref: "paper", x0: 0, x1: 1, line: { color: colour("muted"), width: 1, dash: "dot" } };
  draw("curves", curves, {
    x: { title: "ε", type: "log", tickvals: distinct(results, "epsilon") },
    y: { title: chosen.measure },
    showlegend: true,
    margin: { l: 10, r: 90, t: 10, b: 10 },
    shapes: references.map(({ y }) => ({ ...across, y0: y, y1: y })),
    annotations: references.map((line) => ({ ...line, xref: "paper", x: 1, xanchor: "left", showarrow: false })),
  });
}

for (const [name, choices] of [["measure", MEASURES], ["setting", SETTINGS]]) {
  fillPicker(name, choices, (at) => {
    chosen[name] = choices[at];
    drawCurves();
  });
}
