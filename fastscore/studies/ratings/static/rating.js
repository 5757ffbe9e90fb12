"use strict";

const element = (id) => document.getElementById(id);
const DATA = JSON.parse(element("data").textContent);
const QUESTIONS = DATA.blocks.flatMap(({ task, plots }) => plots.map((plot) => ({ plot, task })));
const CHOICES = [...document.querySelectorAll(".choices button")];
const keyOf = ({ plot, task }) => `${task} ${plot}`;

// The rater at work: {name, steps, position, ratings}. A step is a task's briefing, a question, or the ending.
// In storage the position has the name `at`.
let session = null;

// Storage may be forbidden or full. Rating goes on without it, under a warning.
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    element("volatile").hidden = false;
    return null;
  }
}
const slot = (name) => `fastscore ${DATA.id} ${name}`;
const recall = (name) => withStorage((storage) => JSON.parse(storage.getItem(slot(name))));
const remember = (name, value) => withStorage((storage) => storage.setItem(slot(name), JSON.stringify(value)));

// This is FNV-1a with MurmurHash3's finish, without which similar names would give similar orders.
function hash(text) {
  let state = 0x811c9dc5;
  for (const letter of text) state = Math.imul(state ^ letter.codePointAt(0), 0x01000193);
  state = Math.imul(state ^ (state >>> 16), 0x85ebca6b);
  state = Math.imul(state ^ (state >>> 13), 0xc2b2ae35);
  return (state ^ (state >>> 16)) >>> 0;
}

// The order follows from the name, so it is the same after a reload, and on another machine.
function stepsFor(name) {
  const steps = DATA.blocks.flatMap((block) => {
    const questions = block.plots
      .map((plot) => ({ plot, order: hash(`${name} ${block.task} ${plot}`) }))
      .sort((first, second) => first.order - second.order)
      .map(({ plot }, index) => ({ view: "question", block, task: block.task, plot, number: index + 1 }));
    return [{ view: "briefing", block }, ...questions];
  });
  return [...steps, { view: "ending" }];
}

// "ann lee" is "Ann Lee", as it is for `fastscore ratings`. The work stays under its first spelling.
function knownAs(typed) {
  const folded = (text) => text.normalize("NFKC").toUpperCase().toLowerCase();
  const prefix = slot("rater ");
  const names = (withStorage(Object.keys) ?? []).filter((key) => key.startsWith(prefix)).map((key) => key.slice(prefix.length));
  if (names.includes(typed)) return typed;
  const known = session ? [session.name, ...names] : names;
  return known.find((name) => folded(name) === folded(typed)) ?? typed;
}

function begin(name) {
  const kept = recall(`rater ${name}`);
  session = { name, steps: stepsFor(name), position: kept?.at ?? 0, ratings: kept?.ratings ?? {} };
  remember("current", name);
}

function go(position) {
  session.position = Math.max(0, Math.min(position, session.steps.length - 1));
  remember(`rater ${session.name}`, { at: session.position, ratings: session.ratings });
  tell("");
  draw();
}

function rate(rating) {
  const step = session.steps[session.position];
  if (step.view !== "question") return;
  session.ratings[keyOf(step)] = rating;
  go(session.position + 1);
}

function goToUnrated() {
  const unrated = session.steps.findIndex((step) => step.plot && !(keyOf(step) in session.ratings));
  if (unrated < 0) go(session.steps.length - 1);
  else if (session.steps[unrated].number === 1) go(unrated - 1); // A task's first question needs its briefing.
  else go(unrated);
}

function tell(text) {
  element("message").textContent = text;
  element("message").hidden = !text;
}

function draw() {
  const step = session?.steps[session.position] ?? { view: "welcome" };
  for (const view of ["welcome", "briefing", "question", "ending"]) element(view).hidden = view !== step.view;
  element("toolbar").hidden = element("steps").hidden = !session;
  if (!session) return;
  const rated = Object.keys(session.ratings).length;
  const open = QUESTIONS.length - rated;
  Object.assign(element("progress"), { max: QUESTIONS.length, value: rated });
  element("rater").textContent = session.name;
  element("count").textContent = `${rated} of ${QUESTIONS.length} rated`;
  element("place").textContent = step.plot ? `Pair ${step.number} of ${step.block.plots.length}` : "";
  element("outcome").textContent = open ? `${open} still to rate` : "All rated. Thank you.";
  element("resume").hidden = !open;
  element("back").disabled = session.position === 0;
  element("forward").disabled = step.view === "ending";
  if (step.block) {
    element("part").textContent = `Task ${DATA.blocks.indexOf(step.block) + 1} of ${DATA.blocks.length}`;
    for (const field of ["task", "definition"]) {
      for (const place of document.querySelectorAll(`.${field}`)) place.textContent = step.block[field];
    }
  }
  if (step.plot) {
    const { truth, release, size } = DATA.plots[step.plot];
    paintGrid(element("truth"), DATA.truths[truth], size);
    paintGrid(element("release"), release, size);
    CHOICES.forEach((button, rating) => button.setAttribute("aria-pressed", session.ratings[keyOf(step)] === rating));
  }
}

function save() {
  const ratings = QUESTIONS.map((question) => ({ ...question, rating: session.ratings[keyOf(question)] ?? null }));
  const text = JSON.stringify({ ...DATA.file, rater: session.name, ratings }, null, 1);
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text], { type: "application/json" }));
  link.download = `ratings-${session.name.replace(/[^\p{L}\p{N}]+/gu, "-").slice(0, 40)}.json`;
  link.click();
}

// Say why a file cannot be loaded, or return an empty text if it can.
function faultOf(saved) {
  if (saved?.kind !== DATA.file.kind) return "it is damaged, or was not saved by a rating page";
  if (saved.format_version !== DATA.file.format_version) return "it was saved by another version of fastscore";
  const isEntry = (entry) => [null, 0, 1, 2, 3].includes(entry?.rating);
  const isNamed = typeof saved.rater === "string" && saved.rater.trim();
  if (!isNamed || !Array.isArray(saved.ratings) || !saved.ratings.every(isEntry)) return "it is damaged";
  const asked = new Set(QUESTIONS.map(keyOf));
  const keys = saved.ratings.map(keyOf);
  if (!keys.every((key) => asked.has(key))) return "it is about other plots or tasks than this page";
  return new Set(keys).size < keys.length ? "it is damaged" : "";
}

// An old file must not undo newer work, so it only fills the gaps.
async function load(file) {
  const saved = await file.text().then(JSON.parse).catch(() => null);
  const fault = faultOf(saved);
  if (fault) return tell(`${file.name} was not loaded: ${fault}.`);
  const name = knownAs(saved.rater.trim());
  if (session?.name !== name) begin(name);
  const given = saved.ratings.filter((entry) => entry.rating !== null);
  for (const entry of given) session.ratings[keyOf(entry)] ??= entry.rating;
  const differing = given.filter((entry) => session.ratings[keyOf(entry)] !== entry.rating).length;
  goToUnrated();
  const conflicts = differing ? ` Where this browser had another rating (${differing}), that one was kept.` : "";
  tell(`Loaded ${file.name}, with ${given.length} rated.${conflicts}`);
}

// The name is not asked in a form, which a notebook's sandbox would not submit.
function start() {
  if (!element("name").reportValidity()) return;
  begin(knownAs(element("name").value.trim()));
  go(session.position);
}

element("start").onclick = start;
element("name").onkeydown = (event) => {
  if (event.key === "Enter" && !event.isComposing) start();
};
element("leave").onclick = () => {
  session = null;
  remember("current", null);
  tell("");
  draw();
};
element("back").onclick = () => go(session.position - 1);
element("forward").onclick = element("proceed").onclick = () => go(session.position + 1);
element("resume").onclick = goToUnrated;
element("save").onclick = element("finish").onclick = save;
for (const button of document.querySelectorAll(".load")) button.onclick = () => element("file").click();
element("file").onchange = ({ target }) => {
  if (target.files.length) load(target.files[0]);
  target.value = "";
};

// A double click, a held key, or Space on a button that a click left focused would rate the next pair unseen.
for (const button of CHOICES) button.onmousedown = (event) => {
  event.preventDefault();
  document.activeElement.blur();
};
CHOICES.forEach((button, rating) => button.addEventListener("click", (event) => {
  const isDoubleClick = event.detail > 1;
  if (!isDoubleClick) rate(rating);
}));
addEventListener("keydown", (event) => {
  if (!session || event.ctrlKey || event.metaKey || event.altKey) return;
  const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (move) go(session.position + move);
  else if (event.repeat && event.key === "Enter") event.preventDefault();
  else if (!event.repeat && /^[0-3]$/.test(event.key)) rate(Number(event.key));
});

// A second tab would otherwise write its stale ratings over these.
addEventListener("storage", (event) => {
  if (!session || event.key !== slot(`rater ${session.name}`) || !event.newValue) return;
  Object.assign(session.ratings, JSON.parse(event.newValue).ratings);
  draw();
});

const current = recall("current");
if (current) begin(current);
draw();
