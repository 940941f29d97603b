// A card that draws marks in a task's space, in whichever way suits that space.

import { card, el, select } from "./dom.js";
import { floorPlan } from "./floor-plan.js";
import { curveFigure, profileFigure } from "./line-figures.js";
import { planeFigure } from "./plane-figure.js";
import { draw } from "./plot.js";

export function spaceView(task, title, site) {
  const { space } = task;
  const plan = floorPlan(task, site);
  const shown = plan ? [plan.x, plan.y] : space.slice(0, 2);
  const needsMore = space.length > 2 && !plan?.isWhole;
  const [figure, caption] = [el("div.figure.space"), el("p.caption")];
  const profile = needsMore && el("div.figure.profile");
  let latest;

  async function show(marks, expectation, note) {
    latest = [marks, expectation, note];
    const map = shown[0] === plan?.x && shown[1] === plan?.y ? plan : null;
    const isProjected = expectation && space.length > 2;
    const shade = isProjected && "Shading: the best nearby.";
    caption.textContent = [map?.caption, shade, note].filter(Boolean).join(" ");
    // What the axes, the legend and the colour bar leave, at the least.
    const room = [figure.clientWidth - (expectation ? 150 : 70), figure.clientHeight - 100];
    const parts =
      space.length === 1
        ? curveFigure(marks, expectation, space[0], room)
        : planeFigure(marks, expectation, shown, space.length, map, site, room);
    await draw(figure, ...parts);
    if (profile) await draw(profile, ...profileFigure(marks, expectation, space));
  }

  const pickers = shown.map((dimension, side) => {
    const picker = select(
      space.map(({ name }) => name),
      dimension.name,
      (chosen) => {
        // Choosing the other side's dimension swaps the two.
        if (shown[1 - side].name === chosen) shown.reverse();
        shown[side] = space.find(({ name }) => name === chosen);
        pickers[1 - side].value = shown[1 - side].name;
        if (latest) show(...latest);
      },
    );
    picker.ariaLabel = side === 0 ? "Horizontal axis" : "Vertical axis";
    return picker;
  });
  const heading = [el("span.name", title), needsMore && el("span.controls", pickers)];
  return { element: card(heading, figure, caption, profile), show };
}
