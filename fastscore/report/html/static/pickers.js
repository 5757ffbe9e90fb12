// Pickers. An option's value is its whole name, and its text is what fits.
"use strict";

const byId = (id) => document.getElementById(id);
const PICKER_LETTERS = 40;

function fillPicker(id, labels, onPick, first = 0) {
  const picker = byId(id);
  const texts = shortenedApart(labels, innerWidth < 500 ? PICKER_LETTERS - 14 : PICKER_LETTERS);
  picker.replaceChildren(...labels.map((label, index) => Object.assign(new Option(texts[index], label), { title: label })));
  picker.onchange = () => onPick(picker.selectedIndex);
  if (labels.length) pick(id, first);
}

function pick(id, index) {
  byId(id).selectedIndex = index;
  byId(id).dispatchEvent(new Event("change"));
}
