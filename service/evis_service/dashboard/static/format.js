// Numbers and times as people read them. A missing one is a dash.

const MISSING = "–";

function formatter(options) {
  const format = new Intl.NumberFormat(undefined, options);
  return (value) => (value == null ? MISSING : format.format(value));
}

export const count = formatter({ maximumFractionDigits: 0 });
export const decimal = formatter({ minimumFractionDigits: 1, maximumFractionDigits: 1 });
export const percent = formatter({ style: "percent" });
export const compact = formatter({ notation: "compact" });
export const measured = formatter({ maximumSignificantDigits: 4, useGrouping: false });
// A lower bound must never be rounded up.
export const bound = formatter({
  style: "percent",
  maximumFractionDigits: 1,
  roundingMode: "floor",
});
export const moneyIn = (currency) => formatter({ style: "currency", currency });

export const plural = (number, one, many = `${one}s`) =>
  `${count(number)} ${number === 1 ? one : many}`;

export function timeUnit(seconds) {
  if (seconds >= 7200) return { unit: "h", seconds: 3600 };
  return seconds >= 120 ? { unit: "min", seconds: 60 } : { unit: "s", seconds: 1 };
}

export function duration(seconds) {
  const scale = timeUnit(seconds);
  return `${decimal(seconds / scale.seconds)} ${scale.unit}`;
}

const clock = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
export const moment = (text) => clock.format(new Date(text));

const calendar = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });
export const day = (text) => calendar.format(new Date(text));

const AGES = { d: 86400, h: 3600, min: 60 };

export function age(text) {
  const seconds = (Date.now() - new Date(text)) / 1000;
  const [unit, length] = Object.entries(AGES).find(([, length]) => seconds >= length) ?? [];
  return unit ? `${Math.floor(seconds / length)} ${unit}` : "new";
}

export const tally = ({ successes, runs }) =>
  runs ? `${count(successes)} of ${count(runs)}` : MISSING;

export const standing = ({ certified, lower_bound }) =>
  `${certified ? "certified" : "screened"}, at least ${bound(lower_bound)}`;

export const trials = ({ successes, trials, errors }) =>
  `${successes} of ${trials}${errors ? ` and ${plural(errors, "error")}` : ""}`;

export const withUnit = ({ name, unit }) => (unit ? `${name} (${unit})` : name);

/** A coordinate, to about a thousandth of its dimension's range. */
export function coordinate(value, { low, high, step }) {
  if (step || low === high) return `${Number(value.toPrecision(6))}`.replace("-", "−");
  const digits = Math.ceil(2.5 - Math.log10(high - low));
  return value.toFixed(Math.min(Math.max(digits, 0), 12)).replace("-", "−");
}

export function pose(configuration, space) {
  return space
    .map((axis) => `${axis.name}\u00a0${coordinate(configuration[axis.name], axis)}`)
    .join(", ");
}

export function rule(qualification) {
  if (!qualification) return "none asked for";
  if (qualification === "adaptive") return "adaptive";
  const { m, n, success_rate, confidence } = qualification;
  return m
    ? `needs ${m} of ${n}`
    : `needs ${bound(success_rate)} success at ${bound(confidence)} confidence`;
}
