// A site's obstacles, drawn under the marks of a plane.

import { colour } from "./plot.js";

function areas(name, outlines, opacity) {
  const points = outlines.flatMap((corners) => [...corners, corners[0], [null, null]]);
  return {
    type: "scatter",
    mode: "lines",
    name,
    x: points.map(([x]) => x),
    y: points.map(([, y]) => y),
    fill: "toself",
    fillcolor: colour("obstacle"),
    opacity,
    line: { width: 0 },
    hoverinfo: "skip",
  };
}

/** `shown` is the two dimensions. The map's obstacles are in x and y, so they need `isFromAbove`. */
export function siteTraces({ blocked, obstacles }, shown, isFromAbove) {
  const names = shown.map(({ name }) => name);
  // A box that is also bounded in a third dimension leaves some starts here free.
  const whole = blocked.filter((box) => Object.keys(box).every((name) => names.includes(name)));
  const boxes = whole.map((box) => {
    const [[x0, x1], [y0, y1]] = shown.map(({ name, low, high }) =>
      (box[name] ?? [low, high]).map((end) => Math.min(Math.max(end, low), high)),
    );
    return [
      [x0, y0],
      [x1, y0],
      [x1, y1],
      [x0, y1],
    ];
  });
  return [
    boxes.length > 0 && areas("blocked starts", boxes, 0.55),
    isFromAbove && obstacles.length > 0 && areas("obstacles on the map", obstacles, 1),
  ].filter(Boolean);
}
