"use strict";

const SETTINGS = distinct(DATA.results, "setting");
const SHOWN_SHARES = [0.8, 0.4, 0.1, 0];
const gatedMeasure = DATA.measures.find(({ key }) => key === DATA.limits[0]?.measure);
const choice = DATA.results.find((line) => line.isChoice);
const chosen = { measure: gatedMeasure ?? DATA.measures[0], setting: choice?.setting ?? SETTINGS[0] };
const LONGEST_TITLE_LINE = 44;

function drawCurves() {
  const { key, title, meaning } = chosen.measure;
  const ofSetting = (line) => line.setting === chosen.setting;
  const references = SHOWN_SHARES.flatMap((share) => DATA.references.filter((line) => ofSetting(line) && line.share === share))
    .map((line) => ({ y: line.measures[key].mean, text: line.share ? `${100 * line.share}% sample` : "all zeros" }))
    .filter(({ y }) => y !== null);
  byId("meaning").replaceChildren(`${meaning} In a gate, it is `, element("code", { textContent: key }), ".");
  if (chosen.setting) byId("meaning").append(` It is drawn for ${chosen.setting}.`);
  const y = { title: linesOf(title, LONGEST_TITLE_LINE).map(plain).join("<br>") };
  const figures = (line) => line.measures[key];
  drawAgainstBudget("curves", DATA.results.filter(ofSetting), { measure: key, figures, y, marks: references });
}

fillPicker("measure", DATA.measures.map(({ title }) => title), (at) => {
  chosen.measure = DATA.measures[at];
  drawCurves();
}, DATA.measures.indexOf(chosen.measure));
fillPicker("setting", SETTINGS, (at) => {
  chosen.setting = SETTINGS[at];
  drawCurves();
}, SETTINGS.indexOf(chosen.setting));
