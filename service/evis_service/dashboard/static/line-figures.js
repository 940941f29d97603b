// Figures for spaces that a plane does not suit: one dimension, or many.

import { coordinate, withUnit } from "./format.js";
import { byKind, extent, hoverText, isLettered, markerTrace, padded } from "./marks.js";
import { axis, colour, label } from "./plot.js";

const BEST_CANDIDATES = 12;
const MOST_LINES = 100;

/** Success against the only dimension: what history expected, and what each mark achieved. */
export function curveFigure(marks, expectation, dimension) {
  const place = ({ configuration, rate }) => [configuration[dimension.name], rate];
  const traces = byKind(marks).map((group) => markerTrace(group, place));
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
  const range = padded(
    extent(
      dimension,
      marks.map((mark) => mark.configuration),
    ),
    0.03,
  );
  const yaxis = axis("success", { range: [-0.08, 1.05], tickformat: ".0%" });
  return [traces, { xaxis: axis(withUnit(dimension), { range }), yaxis }];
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
  const traces = groups.map(({ name, color, members }) => {
    const hasLetters = isLettered(members);
    const latest = members.slice(-MOST_LINES);
    const perPoint = (values) => latest.flatMap((mark) => [...values(mark), null]);
    return {
      type: "scatter",
      mode: hasLetters ? "lines+markers+text" : "lines",
      name: latest.length < members.length ? `${name} (last ${MOST_LINES})` : name,
      x: perPoint(() => space.keys()),
      y: perPoint(heights),
      text: perPoint(({ letter }) => space.map((_, index) => (index === 0 ? letter : ""))),
      textposition: "middle left",
      textfont: { color: colour("ink") },
      hovertext: perPoint((mark) => Array(space.length).fill(hoverText(mark))),
      hoverinfo: "text",
      line: { color, width: hasLetters ? 2.5 : 1 },
      opacity: hasLetters ? 1 : 0.55,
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
