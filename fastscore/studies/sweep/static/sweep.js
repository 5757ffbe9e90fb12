"use strict";

const SETTINGS = distinct(DATA.results, "setting");
const SHOWN_SHARES = [0.8, 0.4, 0.1, 0];
const chosen = { measure: DATA.measures[0], setting: SETTINGS[0] };

function drawCurves() {
  const { key, title, meaning } = chosen.measure;
  const ofSetting = (line) => line.setting === chosen.setting;
  const references = SHOWN_SHARES.flatMap((share) => DATA.references.filter((line) => ofSetting(line) && line.share === share))
    .map((line) => ({ y: line.measures[key].mean, text: line.share ? `${100 * line.share}% sample` : "all zeros" }))
    .filter(({ y }) => y !== null);
  byId("meaning").replaceChildren(`${meaning} In a gate, it is `, element("code", { textContent: key }), ".");
  drawAgainstEpsilon("curves", DATA.results.filter(ofSetting), (line) => line.measures[key], { title: plain(clipped(title, 48)) }, references);
}

fillPicker("measure", DATA.measures.map(({ title }) => title), (at) => {
  chosen.measure = DATA.measures[at];
  drawCurves();
});
fillPicker("setting", SETTINGS, (at) => {
  chosen.setting = SETTINGS[at];
  drawCurves();
});
