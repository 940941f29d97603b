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

/** As `fill`, but elements that are still there stay, with their focus, scroll and presses. */
export function update(element, ...children) {
  const wanted = el("div", children).childNodes;
  patchChildren(element, [...wanted]);
}

function patchChildren(element, wanted) {
  const old = [...element.childNodes];
  for (const [index, node] of wanted.entries()) {
    if (!old[index]) element.append(node);
    else if (isSameThing(old[index], node)) patch(old[index], node);
    else old[index].replaceWith(node);
  }
  for (const node of old.slice(wanted.length)) node.remove();
}

// A press that began on Cancel must not end on Search again, nor on a link to another search.
const isSameThing = (old, node) =>
  old.nodeName === node.nodeName &&
  (!["A", "BUTTON"].includes(old.nodeName) || old.textContent === node.textContent);

function patch(old, node) {
  if (old.nodeType === Node.TEXT_NODE) {
    if (old.data !== node.data) old.data = node.data;
    return;
  }
  for (const name of new Set([...old.getAttributeNames(), ...node.getAttributeNames()])) {
    const value = node.getAttribute(name);
    if (value === old.getAttribute(name)) continue;
    // The Content-Security-Policy refuses a style that is set as an attribute.
    if (name === "style") old.style.cssText = value ?? "";
    else if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  const { onclick, onchange, oninput, value } = node;
  Object.assign(old, { onclick, onchange, oninput });
  patchChildren(old, [...node.childNodes]);
  if (old.matches("select, input") && old !== document.activeElement) old.value = value;
}

/** Lays a page out. Its heading is updated in place, since a control there may have led here. */
export function layOut(main, heading, ...parts) {
  if (!main.firstElementChild?.matches(".top")) fill(main, el("div.top"));
  const [top, ...old] = main.children;
  update(top, heading);
  for (const part of old) part.remove();
  main.append(...present(parts));
  return top;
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

/** A user's text. It wraps, since long names often differ only at the end. */
export const name = (text, href) => (href ? el("a.name", { href }, text) : el("span.name", text));

export function empty(title, advice, ...commands) {
  const lines = commands.length > 0 && el("pre", commands.join("\n"));
  return el("div.empty", el("h3", title), el("p.muted", advice), lines);
}

export const why = (reason) => el("div.why", el("small", { title: reason }, reason));

export function noTasks() {
  const advice = "A first import proposes the task from your file.";
  return empty("No tasks yet", advice, "evis import results.csv --task NAME --policy POLICY");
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

/** A column's title. With a `sort`, it is a link that sorts by the column, and then the other way. */
function columnTitle({ title, numeric, sort, isDescending = numeric }) {
  const selector = numeric ? "th.number" : "th";
  if (!sort) return el(selector, title);
  const route = currentRoute();
  const isChosen = sort === (route.sort ?? "name");
  const href = linkWith({ sort, reverse: isChosen && !route.reverse ? true : null });
  const order = Boolean(isDescending) === Boolean(route.reverse) ? "ascending" : "descending";
  return el(selector, { ariaSort: isChosen ? order : null }, el("a", { href }, title));
}

/** Columns are `{title, show(row), numeric, sort}`; one that is `false` is left out. */
export function table(columns, rows, total) {
  const shown = columns.filter(Boolean);
  const line = (row) =>
    el(
      "tr",
      shown.map((column) => cell(column, row)),
    );
  const [head, body] = [el("thead", el("tr", shown.map(columnTitle))), el("tbody", rows.map(line))];
  return el("div.scroll", el("table", head, body, total && el("tfoot", line(total))));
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
  if (onChange) element.onchange = ({ target }) => onChange(target.value);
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
