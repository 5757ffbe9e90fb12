"use strict";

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
      error_y: intervalBars(points.map((line) => line.measures[chosen.measure])),
    };
  });
  const references = DATA.references
    .filter((line) => ofSetting(line) && SHOWN_SHARES.includes(line.share) && figure("mean")(line) !== null)
    .map((line) => ({ y: figure("mean")(line), text: line.share ? `${100 * line.share}% sample` : "all zeros" }));
  draw("curves", curves, { ...againstEpsilon(distinct(results, "epsilon"), references, 90), y: { title: chosen.measure } });
}

for (const [name, choices] of [["measure", MEASURES], ["setting", SETTINGS]]) {
  fillPicker(name, choices, (at) => {
    chosen[name] = choices[at];
    drawCurves();
  });
}
