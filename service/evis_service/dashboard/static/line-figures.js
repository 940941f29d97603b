// Figures for spaces that a plane does not suit: one dimension, or many.

import { coordinate, withUnit } from "./format.js";
import { byKind, extent, hoverText, markerTraces, mostImportantFirst, padded } from "./marks.js";
import { axis, colour, label } from "./plot.js";

const BEST_CANDIDATES = 12;
const MOST_LINES = 100;
const MOST_BOLD_LINES = 30;
// As a share of an axis of the parallel coordinates.
const LETTER_HEIGHT = 0.09;

/** Success against the only dimension: what history expected, and what each mark achieved. */
export function curveFigure(marks, expectation, dimension, pixels) {
  const place = ({ configuration, rate }) => [configuration[dimension.name], rate];
  const configurations = marks.map((mark) => mark.configuration);
  const ranges = [padded(extent(dimension, configurations), 0.03), [-0.08, 1.05]];
  const traces = markerTraces(marks, place, { ranges, pixels });
  if (expectation) {
    const points = expectation.candidates
      .map((candidate, index) => [candidate[dimension.name], expectation.expected_success[index]])
      .sort(([left], [right]) => left - right);
    traces.unshift({
      type: "scatter",
      mode: "lines",
      name: "history's expectation",
      x: points.map(([x]) => x),
      y: points.map(([, y]) => y),
      fill: "tozeroy",
      fillcolor: colour("expected-low"),
      line: { color: colour("expected-high"), width: 2 },
      hoverinfo: "skip",
    });
  }
  const yaxis = axis("success", { range: ranges[1], tickformat: ".0%" });
  return [traces, { xaxis: axis(withUnit(dimension), { range: ranges[0] }), yaxis }];
}

function favourites({ candidates, expected_success }) {
  const order = [...candidates.keys()].sort((a, b) => expected_success[b] - expected_success[a]);
  const members = order.slice(0, BEST_CANDIDATES).map((index) => ({
    configuration: candidates[index],
    notes: [`History expected ${Math.round(100 * expected_success[index])}%`],
  }));
  return { name: "history's favourites", color: colour("expected-high"), members };
}

/** Parallel coordinates: each mark is a line across every dimension. */
export function profileFigure(marks, expectation, space) {
  const ranges = space.map((dimension) =>
    extent(
      dimension,
      marks.map((mark) => mark.configuration),
    ),
  );
  const heights = ({ configuration }) =>
    space.map(({ name }, index) => {
      const [low, high] = ranges[index];
      return (configuration[name] - low) / (high - low);
    });
  const groups = [...(expectation ? [favourites(expectation)] : []), ...byKind(marks)];
  const named = [];
  for (const mark of mostImportantFirst(marks).filter(({ letter }) => letter)) {
    const isClear = (other) => Math.abs(heights(other)[0] - heights(mark)[0]) > LETTER_HEIGHT;
    if (named.every(isClear)) named.push(mark);
  }
  const traces = groups.map(({ name, color, members }) => {
    const hasLetters = members[0].letter !== undefined;
    const isBold = hasLetters && members.length <= MOST_BOLD_LINES;
    const latest = members.slice(-MOST_LINES);
    const perPoint = (values) => latest.flatMap((mark) => [...values(mark), null]);
    return {
      type: "scatter",
      mode: hasLetters ? "lines+markers+text" : "lines",
      name: latest.length < members.length ? `${name} (last ${MOST_LINES})` : name,
      x: perPoint(() => space.keys()),
      y: perPoint(heights),
      text: perPoint((mark) => space.map((_, i) => (i === 0 && named.includes(mark) ? mark.letter : ""))),
      textposition: "middle left",
      textfont: { color: colour("ink") },
      hovertext: perPoint((mark) => Array(space.length).fill(hoverText(mark))),
      hoverinfo: "text",
      line: { color, width: isBold ? 2.5 : 1 },
      opacity: isBold ? 1 : 0.55,
    };
  });
  const rangesFit = space.length <= 12;
  const annotations = (rangesFit ? space : []).flatMap((dimension, x) =>
    ranges[x].map((value, y) => ({
      x,
      y,
      yshift: y ? 12 : -12,
      text: coordinate(value, dimension),
      font: { size: 10 },
      showarrow: false,
    })),
  );
  const ticktext = space.map((dimension) => label(withUnit(dimension), 18));
  const xaxis = axis("", {
    tickvals: [...space.keys()],
    ticktext,
    range: [-0.4, space.length - 0.6],
  });
  return [
    traces,
    { xaxis, yaxis: axis("", { visible: false, range: [-0.12, 1.12] }), annotations },
  ];
}
