// What the figures of a space share. A mark is a start or a rollout:
// `{configuration, kind, rate, notes}`, and a `letter` if it is a start.

import { colour, label } from "./plot.js";

// In drawing order, the most important last.
const KINDS = {
  withdrawn: { name: "not run", symbol: "circle" },
  infeasible: { name: "infeasible", symbol: "square" },
  failure: { name: "failed", symbol: "hexagon" },
  unqualified: { name: "succeeded, not qualified", symbol: "diamond" },
  mixed: { name: "sometimes succeeded", symbol: "diamond" },
  running: { name: "being tried", symbol: "circle" },
  success: { name: "succeeded", symbol: "circle" },
  accepted: { name: "accepted", symbol: "circle" },
};

/** The marks of each kind that occurs, with that kind's style. */
export function byKind(marks) {
  return Object.entries(KINDS)
    .map(([kind, style]) => ({
      ...style,
      color: colour(kind),
      members: marks.filter((mark) => mark.kind === kind),
    }))
    .filter(({ members }) => members.length > 0);
}

// Letters in a crowd cannot be read, and Plotly takes long to lay each one out.
const MOST_LETTERS = 30;
export const isLettered = (marks) => marks[0].letter !== undefined && marks.length <= MOST_LETTERS;

export const hoverText = ({ notes }) => notes.map((note) => label(note)).join("<br>");

/** One trace of markers for a group from `byKind`, at `place(mark)`. */
export function markerTrace({ name, symbol, color, members }, place) {
  const hasLetters = isLettered(members);
  const points = members.map(place);
  const outline = { color: colour("card"), width: hasLetters ? 1.5 : 0 };
  return {
    type: "scatter",
    mode: hasLetters ? "markers+text" : "markers",
    name,
    legendgroup: name,
    x: points.map(([x]) => x),
    y: points.map(([, y]) => y),
    text: members.map(({ letter }) => letter),
    textposition: "middle center",
    textfont: { color: colour("card"), size: 11 },
    hovertext: members.map(hoverText),
    hoverinfo: "text",
    cliponaxis: false,
    marker: {
      symbol,
      color,
      size: hasLetters ? 20 : 8,
      opacity: hasLetters ? 1 : 0.8,
      line: outline,
    },
  };
}

/** A dimension's range, widened to hold these configurations: a task's ranges can be edited. */
export function extent({ name, low, high }, configurations) {
  // A fixed dimension still needs a width to be drawn in.
  const width = low === high ? 0.05 * (Math.abs(low) || 1) : 0;
  return configurations.reduce(
    ([least, most], configuration) => [
      Math.min(least, configuration[name]),
      Math.max(most, configuration[name]),
    ],
    [low - width, high + width],
  );
}

export function padded([low, high], share) {
  return [low - share * (high - low), high + share * (high - low)];
}
