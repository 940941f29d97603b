// What the figures of a space share. A mark is a start or a rollout:
// `{configuration, kind, rate, notes}`, and a `letter` if it is a start.

import { letterSpots, MARKER_PIXELS } from "./letters.js";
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

export const hoverText = ({ notes }) => notes.map((note) => label(note)).join("<br>");

export const mostImportantFirst = (marks) =>
  byKind(marks)
    .toReversed()
    .flatMap(({ members }) => members);

/** A marker for each mark, near `place(mark)`. `frame` has the axes' `ranges` and `pixels`. */
export function markerTraces(marks, place, frame) {
  const lettered = mostImportantFirst(marks).filter(({ letter }) => letter);
  const spots = letterSpots(lettered, place, frame);
  const traces = byKind(marks).map(({ name, symbol, color, members }) => {
    const shared = { type: "scatter", name, legendgroup: name, cliponaxis: false };
    const points = members.map((mark) => spots.get(mark) ?? place(mark));
    const leads = members
      .filter((mark) => spots.has(mark))
      .flatMap((mark) => [place(mark), spots.get(mark), [null, null]]);
    const ifLettered = (yes, no) => members.map((mark) => (spots.has(mark) ? yes : no));
    const lines = {
      ...shared,
      ...coordinates(leads),
      mode: "lines",
      line: { color, width: 1 },
      showlegend: false,
      hoverinfo: "skip",
    };
    const markers = {
      ...shared,
      ...coordinates(points),
      mode: spots.size ? "markers+text" : "markers",
      text: members.map((mark) => (spots.has(mark) ? mark.letter : "")),
      textposition: "middle center",
      textfont: { color: colour("card"), size: 11 },
      hovertext: members.map(hoverText),
      hoverinfo: "text",
      marker: {
        symbol,
        color,
        size: ifLettered(MARKER_PIXELS, 8),
        opacity: spots.size ? 1 : 0.8,
        line: { color: colour("card"), width: ifLettered(1.5, 0) },
      },
    };
    return { lines, markers };
  });
  // Every line goes under every marker.
  return [...traces.map(({ lines }) => lines), ...traces.map(({ markers }) => markers)];
}

const coordinates = (points) => ({ x: points.map(([x]) => x), y: points.map(([, y]) => y) });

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
