// Two dimensions of a space: history's expectation as shading, and the marks on top.

import { withUnit } from "./format.js";
import { byKind, extent, markerTraces, padded } from "./marks.js";
import { axis, colour, label } from "./plot.js";
import { siteTraces } from "./site-traces.js";

const MOST_CELLS = 20;
// Along the arrow and across it, in arrow lengths.
const ARROW = [
  [0, 0.05],
  [0.7, 0.05],
  [0.64, 0.19],
  [1, 0],
  [0.64, -0.19],
  [0.7, -0.05],
  [0, -0.05],
];

/** The best expectation among the candidates of each cell of a grid. */
function shading({ candidates, expected_success }, across, down, dimensions) {
  // Several candidates to a cell, so that one of them is good in the dimensions not shown.
  const perCell = dimensions > 2 ? 4 : 1.5;
  const cells = Math.min(
    Math.max(Math.floor(Math.sqrt(candidates.length / perCell)), 2),
    MOST_CELLS,
  );
  const [columns, rows] = [across, down].map((dimension) => {
    const [low, high] = extent(dimension, candidates);
    const step = (high - low) / cells;
    return {
      // The edge cells are repeated at the bounds, where contours would otherwise stop short.
      positions: [
        low,
        ...Array.from({ length: cells }, (_, cell) => low + (cell + 0.5) * step),
        high,
      ],
      cellOf: (candidate) =>
        Math.min(Math.floor((candidate[dimension.name] - low) / step), cells - 1),
    };
  });
  const best = Array.from({ length: cells }, () => Array(cells).fill(null));
  candidates.forEach((candidate, index) => {
    const [row, column] = [best[rows.cellOf(candidate)], columns.cellOf(candidate)];
    row[column] = Math.max(row[column] ?? 0, expected_success[index]);
  });
  const withEdges = (list) => [list[0], ...list, list.at(-1)];
  return {
    type: "contour",
    x: columns.positions,
    y: rows.positions,
    z: withEdges(best.map(withEdges)),
    zmin: 0,
    zmax: 1,
    connectgaps: true,
    contours: { start: 0.1, end: 0.9, size: 0.1 },
    line: { width: 0, smoothing: 1.2 },
    colorscale: [
      [0, colour("expected-low")],
      [0.5, colour("expected-middle")],
      [1, colour("expected-high")],
    ],
    colorbar: {
      title: { text: "History's expected success", side: "right", font: { size: 12 } },
      thickness: 8,
      len: 0.7,
      outlinewidth: 0,
      tickformat: ".0%",
    },
    hoverinfo: "skip",
  };
}

function arrowTrace({ name, color, members }, plan, length) {
  const outlines = members.flatMap(({ configuration }) => {
    const [x, y] = [configuration[plan.x.name], configuration[plan.y.name]];
    const [dx, dy] = plan.heading(configuration).map((part) => part * length);
    const corners = ARROW.map(([along, aside]) => [
      x + along * dx - aside * dy,
      y + along * dy + aside * dx,
    ]);
    return [...corners, corners[0], [null, null]];
  });
  return {
    type: "scatter",
    mode: "lines",
    x: outlines.map(([x]) => x),
    y: outlines.map(([, y]) => y),
    fill: "toself",
    fillcolor: color,
    line: { color: colour("card"), width: 0.75 },
    legendgroup: name,
    showlegend: false,
    hoverinfo: "skip",
  };
}

function fixtureLayout(name, size) {
  const box = (halfWidth, y0, y1, fill) => ({
    type: "rect",
    x0: -halfWidth * size,
    x1: halfWidth * size,
    y0: y0 * size,
    y1: y1 * size,
    fillcolor: colour(fill),
    line: { width: 0 },
  });
  const font = { color: colour("ink"), size: 13 };
  return {
    shapes: [box(0.17, -0.1, -0.015, "fixture"), box(0.06, -0.015, 0, "muted")],
    annotations: [{ x: 0, y: -0.0575 * size, text: label(name, 24), showarrow: false, font }],
  };
}

/** With a `plan`, the figure is a map: to scale, with the fixture and an arrow for each start. */
export function planeFigure(marks, expectation, [across, down], dimensions, plan, site, room) {
  const configurations = marks.map(({ configuration }) => configuration);
  // What blocks a start stands up to half a robot away from it.
  const margin = plan && site?.obstacles.length ? 0.3 : 0.05;
  const [xRange, yRange] = [across, down].map((dimension) =>
    padded(extent(dimension, configurations), margin),
  );
  const size = Math.max(xRange[1] - xRange[0], yRange[1] - yRange[0]);
  // The fixture is at the top, and y runs out from it towards the reader.
  if (plan?.fixture) yRange[0] = Math.min(yRange[0], -0.1 * size);
  const spans = [xRange, yRange].map(([low, high]) => high - low);
  const toScale = Math.min(room[0] / spans[0], room[1] / spans[1]);
  const pixels = plan ? spans.map((span) => span * toScale) : room;
  const place = ({ configuration }) => [configuration[across.name], configuration[down.name]];
  const hasArrows = plan?.heading && marks[0]?.letter;
  const traces = [
    ...(expectation ? [shading(expectation, across, down, dimensions)] : []),
    ...(site ? siteTraces(site, [across, down], plan !== null) : []),
    ...(hasArrows ? byKind(marks).map((group) => arrowTrace(group, plan, 0.1 * size)) : []),
    ...markerTraces(marks, place, { ranges: [xRange, yRange], pixels }),
  ];
  const zoomable = { fixedrange: false, constrain: "domain" };
  const layout = {
    uirevision: `${across.name}/${down.name}`,
    xaxis: axis(withUnit(across), { ...zoomable, range: xRange }),
    yaxis: axis(withUnit(down), { ...zoomable, range: yRange, scaleanchor: plan ? "x" : false }),
  };
  if (plan?.fixture) {
    layout.yaxis.range = yRange.toReversed();
    Object.assign(layout, fixtureLayout(plan.fixture, size));
  }
  return [traces, layout];
}
