// The page's building blocks. A string is always appended as text, never parsed as markup.

import { currentRoute, linkWith } from "./route.js";

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

/** `el("a.name", {href}, "text")`. The properties may be left out. */
export function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  if (children[0]?.constructor === Object) Object.assign(element, children.shift());
  element.append(...present(children));
  return element;
}

export function fill(element, ...children) {
  element.replaceChildren(...present(children));
}

export function heading(title, subtitle, ...controls) {
  const words = el("div.words", el("h1", title), subtitle && el("p.muted", subtitle));
  return el("div.heading", words, el("div.controls", controls));
}

export function card(title, ...children) {
  return el("section.card", title && el("h2", title), children);
}

export function tile(label, value, note) {
  return el("div.card.tile", el("span.label", label), el("strong", value), el("small", note));
}

export const pill = (state) => el(`span.pill.${state}`, state);

/** A user's text on one line, cut short if it must be and whole on hover. */
export const name = (text, href) =>
  href ? el("a.name", { title: text, href }, text) : el("span.name", { title: text }, text);

export function empty(title, advice, ...commands) {
  const lines = commands.length > 0 && el("pre", commands.join("\n"));
  return el("div.empty", el("h3", title), el("p.muted", advice), lines);
}

/** A bar of `{amount, kind, title}` parts, out of `whole`. */
export function meter(parts, whole) {
  const spans = parts.map(({ amount, kind, title = "" }) => {
    const span = el(`span.${kind}`, { title });
    span.style.width = `${whole ? (100 * amount) / whole : 0}%`;
    return span;
  });
  return el("div.meter", spans);
}

function cell(column, row) {
  const selector = column.numeric ? "td.number" : "td";
  try {
    return el(selector, column.show(row));
  } catch (error) {
    // One odd value costs its own cell and no more.
    console.error(error);
    return el(selector, "?");
  }
}

/** Columns are `{title, show(row), numeric}`; one that is `false` is left out. */
export function table(columns, rows) {
  const shown = columns.filter(Boolean);
  const titles = shown.map((column) => el(column.numeric ? "th.number" : "th", column.title));
  const body = rows.map((row) =>
    el(
      "tr",
      shown.map((column) => cell(column, row)),
    ),
  );
  return el("div.scroll", el("table", el("thead", el("tr", titles)), el("tbody", body)));
}

export function pager(next) {
  const first = currentRoute().cursor && el("a.button", { href: linkWith({}) }, "First page");
  const more = next && el("a.button", { href: linkWith({ cursor: next }) }, "Next page");
  return (first || more) && el("div.pager", first, more);
}

export const field = (label, control) => el("label.field", el("span.label", label), control);

/** Choices are values, or `[value, text]`. */
export function select(choices, chosen, onChange) {
  const options = choices.map((choice) => {
    const [value, text] = Array.isArray(choice) ? choice : [choice, choice];
    return el("option", { value, selected: value === chosen }, text);
  });
  const element = el("select", options);
  if (onChange) element.onchange = () => onChange(element.value);
  return element;
}

/** Links that set one setting of the current view. */
export function tabs(setting, choices, chosen, kept = {}) {
  const links = choices.map((choice) => {
    const href = linkWith({ ...kept, [setting]: choice });
    return el("a", { href, ariaCurrent: String(choice === chosen) }, choice);
  });
  return el("div.tabs", links);
}

export function openDialog(title, ...children) {
  const close = el("button.quiet", { onclick: () => dialog.close() }, "Close");
  const dialog = el("dialog", el("div.split", el("h2", title), close), children);
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

export const problem = (message = "") => el("p.problem", { role: "alert" }, message);
