// Recognises a space of base poses, and says which way a pose faces.

const named = (space, pattern) => space.find(({ name }) => pattern.test(name));

/** How to draw the task from above, or null if its dimensions are not a position on a floor. */
export function floorPlan({ space, setup }, site) {
  const x = named(space, /^(base[ _-]?)?x$/i);
  const y = named(space, /^(base[ _-]?)?y$/i);
  const yaw = named(space, /^(base[ _-]?)?(yaw|heading|theta)$/i);
  if (!x || !y || x.unit !== y.unit) return null;

  const fixtureName = typeof setup.fixture === "string" ? setup.fixture : null;
  const liesBeforeOrigin = x.low < 0 && x.high > 0 && y.low >= 0 && y.low < 2 * (y.high - y.low);
  // A map can be given only with a fixture.
  const hasFixture = fixtureName !== null || site?.obstacles.length > 0 || (yaw && liesBeforeOrigin);
  const radiansPerUnit = /^(deg|°)/i.test(yaw?.unit ?? "") ? Math.PI / 180 : 1;
  const heading = (configuration) => {
    const angle = yaw ? configuration[yaw.name] * radiansPerUnit : 0;
    return hasFixture ? [-Math.sin(angle), -Math.cos(angle)] : [Math.cos(angle), Math.sin(angle)];
  };
  const zero = hasFixture ? "facing the fixture (not to scale)" : "facing along x";
  return {
    x,
    y,
    fixture: hasFixture ? (fixtureName ?? "fixture") : null,
    heading: yaw || hasFixture ? heading : null,
    caption: yaw ? `Seen from above; ${yaw.name} turns left from ${zero}.` : "Seen from above.",
    isWhole: space.length === (yaw ? 3 : 2),
  };
}
