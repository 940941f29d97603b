// Where each start's letter goes, so that none covers another.

export const MARKER_PIXELS = 20;
// A diamond is wider than its size.
const GAP = 1.2 * MARKER_PIXELS;
// Plotly takes long to lay each letter out, and more than this would fill the figure.
const MOST_LETTERS = 150;

// In pixels: the start itself, and then five rings around it.
const OFFSETS = [0, 1, 2, 3, 4, 5].flatMap((ring) =>
  Array.from({ length: 6 * ring || 1 }, (_, step) => {
    const angle = (2 * Math.PI * step) / (6 * ring || 1);
    return [Math.sin(angle), Math.cos(angle)].map((part) => 1.01 * GAP * ring * part);
  }),
);

/** A map from marks to the nearest free spot. Earlier marks choose first, and some may get none. */
export function letterSpots(marks, place, { ranges, pixels }) {
  const perUnit = ranges.map(([low, high], side) => pixels[side] / (high - low));
  const spots = new Map();
  const isInside = (spot) => ranges.every(([low, high], i) => low <= spot[i] && spot[i] <= high);
  const isClearOf = ([x, y], [u, v]) =>
    Math.hypot((x - u) * perUnit[0], (y - v) * perUnit[1]) >= GAP;
  for (const mark of marks.slice(0, MOST_LETTERS)) {
    const near = OFFSETS.map((offset) => place(mark).map((at, i) => at + offset[i] / perUnit[i]));
    const taken = [...spots.values()];
    const spot = near.find((each) => isInside(each) && taken.every((it) => isClearOf(each, it)));
    if (spot) spots.set(mark, spot);
  }
  return spots;
}
