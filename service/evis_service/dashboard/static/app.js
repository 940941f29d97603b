// Signs the user in and shows the page that the address names.

import { answerPage } from "./answer-page.js";
import { answersPage } from "./answers-page.js";
import { get, session } from "./api.js";
import { costPage } from "./cost-page.js";
import { card, el, empty, field, fill, problem } from "./dom.js";
import { patiently } from "./live.js";
import { openNewSearch } from "./new-search.js";
import { discardFigures } from "./plot.js";
import { currentRoute, linkTo } from "./route.js";
import { searchPage } from "./search-page.js";
import { searchesPage } from "./searches-page.js";
import { taskPage, tasksPage } from "./tasks-page.js";
import { workersPage } from "./workers-page.js";

const PAGES = new Map([
  ["searches", searchesPage],
  ["answers", answersPage],
  ["cost", costPage],
  ["tasks", tasksPage],
  ["workers", workersPage],
]);

const main = document.querySelector("main");
const nav = document.querySelector("nav");
let visit = new AbortController();
let shown;
// The token whose role the page is showing buttons for.
let roleIsOf;

/** Going to other settings of the same page leaves it up until they are loaded. */
function leave(next) {
  visit.abort();
  visit = new AbortController();
  discardFigures(main);
  if (!next || next !== shown) main.replaceChildren();
  shown = next;
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  document.getElementById("connection").hidden = true;
}

function signIn(complaint) {
  session.end();
  leave();
  nav.hidden = true;
  document.title = "Sign in · EVIS";
  const token = el("input", { type: "password", required: true, autocomplete: "off" });
  const onsubmit = (event) => {
    event.preventDefault();
    session.begin(token.value.trim());
    show();
  };
  const hint = el(
    "p.muted",
    "Paste a token, or run ",
    el("code", "evis dashboard"),
    " for a link.",
  );
  const submit = el("button.primary", "Sign in");
  const form = el("form", { onsubmit }, hint, field("Token", token), problem(complaint), submit);
  fill(main, el("div.sign-in", card("Sign in", form)));
  token.focus();
}

function refuseToken() {
  signIn("The service does not know that token. It may have expired or been revoked.");
}

function choosePage(route) {
  if (route.search) return ["searches", searchPage];
  if (route.answer) return ["answers", answerPage];
  if (route.page === "tasks" && route.task) return ["tasks", taskPage];
  return PAGES.has(route.page) ? [route.page, PAGES.get(route.page)] : ["searches", searchesPage];
}

async function show() {
  const { token, ...route } = currentRoute();
  if (token !== undefined) {
    session.begin(token);
    history.replaceState(null, "", linkTo(route));
  }
  if (!session.token()) return signIn();
  // Anything else cannot travel in a header.
  if (!/^[ -~]+$/.test(session.token())) return refuseToken();
  await session.tradeLink();

  const [section, page] = choosePage(route);
  // One search's or answer's buttons must not stay up under another's address.
  leave(route.search || route.answer ? null : page);
  const { signal } = visit;
  nav.hidden = false;
  for (const link of nav.querySelectorAll("a")) {
    link.ariaCurrent = String(link.hash === linkTo({ page: section }));
    if (link.ariaCurrent === "true") document.title = `${link.textContent} · EVIS`;
  }
  try {
    if (roleIsOf !== session.token()) {
      const { role } = await patiently(() => get(["identity"], {}, signal), signal);
      document.body.classList.toggle("may-change", role === "admin");
      roleIsOf = session.token();
    }
    await page(main, route, signal);
  } catch (error) {
    if (signal.aborted) return;
    leave();
    fill(main, card(null, empty("This cannot be shown", error.message)));
  }
}

document.getElementById("new-search").onclick = () => openNewSearch({ task: currentRoute().task });
document.getElementById("sign-out").onclick = () => signIn();
addEventListener("token-refused", refuseToken);
addEventListener("hashchange", show);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", show);
show();
