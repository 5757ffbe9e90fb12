// Shortening names without losing what tells them apart.
"use strict";

// A name alone keeps both its ends, since what is particular to it often comes last.
function clipped(text, most) {
  if (text.length <= most) return text;
  const tail = Math.max(Math.floor(most / 2), 1);
  return `${text.slice(0, Math.max(most - tail - 1, 0))}…${text.slice(-tail)}`;
}

function firstDifference(a, b) {
  let position = 0;
  while (position < a.length && a[position] === b[position]) position++;
  return Math.min(position, a.length - 1);
}

// Write the letters at some positions, with "…" for each run of the others.
function lettersAt(letters, kept) {
  return letters.map((letter, position) => {
    if (kept.has(position)) return letter;
    return position === 0 || kept.has(position - 1) ? "…" : "";
  }).join("");
}

// Keep the letters nearest to the `forks`, at which a name parts from others: first their words, then what follows.
function shortenedAround(letters, forks, most) {
  const distance = (position, fork) => {
    if (position >= fork) return position - fork;
    const isInSameWord = !letters.slice(position, fork).some((letter) => /[\s_.,/=-]/.test(letter));
    return (fork - position) * (isInSameWord ? 0.5 : 3);
  };
  const costs = letters.map((_, position) => Math.min(2 * position + 4, ...forks.map((fork) => distance(position, fork))));
  const kept = new Set();
  for (const position of [...costs.keys()].sort((a, b) => costs[a] - costs[b])) {
    kept.add(position);
    if (lettersAt(letters, kept).length <= most) continue;
    kept.delete(position);
    break;
  }
  return lettersAt(letters, kept);
}

const shortenedLists = new Map(); // A chart is painted often, and this work grows with the square of its labels.

// Shorten the names that have more than `most` letters, each to what tells it from the others.
function shortenedApart(names, most) {
  const key = JSON.stringify([most, names]);
  if (!shortenedLists.has(key)) {
    const spelt = names.map((name) => [...name]);
    shortenedLists.set(key, spelt.map((letters, index) => {
      if (letters.length <= most) return names[index];
      const others = spelt.filter((_, other) => names[other] !== names[index]);
      const forks = [...new Set(others.map((other) => firstDifference(letters, other)))];
      return forks.length ? shortenedAround(letters, forks, most) : clipped(names[index], most);
    }));
  }
  return shortenedLists.get(key);
}
