// The form that starts a search.

import { get, post, put, taskNamesInUse } from "./api.js";
import { METHOD_COLOURS } from "./cost-figures.js";
import { el, field, noTasks, openDialog, problem, select } from "./dom.js";
import { plural } from "./format.js";
import { go, linkTo } from "./route.js";

const RULES = [
  ["m-of-n", "m successes in n fresh trials"],
  ["adaptive", "Adaptive: as few fresh trials as the evidence allows"],
  ["certificate", "A certified success rate"],
  ["none", "None: take the first success"],
];

const NAME = {
  required: true,
  pattern: String.raw`\s*[^\/\s][^\/]{0,199}\s*`,
  title: "A name of up to 200 characters, with no slash",
};

const integer = (value, min, extra = {}) =>
  el("input", { type: "number", min, value: value ?? "", required: true, ...extra });
const share = (value) => integer(value, 0, { min: 0.001, max: 0.999, step: "any" });
const MOST_QUERIES = 2000;
const count = (value, min, extra) => integer(value, min, { max: MOST_QUERIES, ...extra });

function ruleFields(qualification) {
  const { m = 5, n = 6, success_rate = 0.8, confidence = 0.95 } = qualification ?? {};
  const inputs = {
    "m-of-n": [
      ["m", "Successes (m)", count(m, 1)],
      ["n", "Trials (n)", count(n, 1)],
    ],
    certificate: [
      ["success_rate", "Success rate", share(success_rate)],
      ["confidence", "Confidence", share(confidence)],
    ],
    adaptive: [],
    none: [],
  };
  const [[, , successes], [, , trials]] = inputs["m-of-n"];
  trials.min = m;
  successes.oninput = () => (trials.min = successes.value);
  const row = el("div.pair");
  const showFields = (kind) =>
    row.replaceChildren(...inputs[kind].map(([, label, input]) => field(label, input)));
  const given = qualification?.success_rate ? "certificate" : "m-of-n";
  const named = { null: "none", adaptive: "adaptive" }[qualification];
  const kind = select(RULES, named ?? given, showFields);
  showFields(kind.value);
  const read = () => {
    if (kind.value === "adaptive") return "adaptive";
    const values = inputs[kind.value].map(([key, , input]) => [key, input.valueAsNumber]);
    return values.length ? Object.fromEntries(values) : null;
  };
  return { elements: [field("Qualification", kind), row], read };
}

function keptNote({ history, parallelism, max_infeasible }) {
  const kept = [
    history && `history from ${plural(history.length, "context")}`,
    parallelism > 1 && `parallelism of ${parallelism}`,
    max_infeasible && `at most ${plural(max_infeasible, "infeasible start")}`,
  ].filter(Boolean);
  return kept.length > 0 && el("p.muted", `As before: ${kept.join(", ")}.`);
}

function searchForm(preset, tasks, contexts) {
  const task = select(tasks, preset.task);
  const context = el("input", { ...NAME, value: preset.context ?? "", autocomplete: "off" });
  context.setAttribute("list", "contexts");
  const known = el(
    "datalist",
    { id: "contexts" },
    contexts.map(({ name }) => el("option", { value: name })),
  );
  const method = select([...METHOD_COLOURS.keys()], preset.method);
  const budget = count(preset.budget, 1, { required: false, placeholder: "automatic" });
  const confirmations = count(preset.confirmation?.requested ?? 0, 0);
  const seed = integer(preset.seed ?? 0, 0, { max: Number.MAX_SAFE_INTEGER });
  const rule = ruleFields(preset.qualification);
  const complaint = problem();
  const submit = el("button.primary", "Start");
  const isNew = el("input", { type: "checkbox" });
  const offer = el("label.choice", { hidden: true }, isNew, "Create it, as a new place");
  context.oninput = () => ([offer.hidden, isNew.checked] = [true, false]);
  const { history, parallelism, max_infeasible } = preset;
  // With one key for this form, pressing again after a lost reply gives the same search.
  const key = crypto.getRandomValues(new Uint32Array(4)).join("-");

  const onsubmit = async (event) => {
    event.preventDefault();
    // A double click must not pay for two searches.
    submit.disabled = true;
    try {
      if (isNew.checked) await put(["contexts", context.value.trim()], {});
      const search = await post(["searches"], {
        ...{ key, history, parallelism, max_infeasible },
        task: task.value,
        context: context.value.trim(),
        method: method.value,
        budget: budget.value ? budget.valueAsNumber : undefined,
        qualification: rule.read(),
        confirmations: confirmations.valueAsNumber,
        seed: seed.valueAsNumber,
      });
      go(linkTo({ search: search.id }));
    } catch (error) {
      const isUnknown = error.status === 404 && error.message.includes("no context");
      offer.hidden &&= !isUnknown;
      complaint.textContent = isUnknown ? "No context has that name yet." : error.message;
      submit.disabled = false;
    }
  };
  return el(
    "form",
    { onsubmit },
    el("div.pair", field("Task", task), field("Context", context), known),
    el("div.pair", field("Method", method), field("Budget in queries", budget)),
    rule.elements,
    el("div.pair", field("Confirmations", confirmations), field("Seed", seed)),
    keptNote(preset),
    complaint,
    offer,
    submit,
  );
}

/** `preset` holds a task to begin with, or a whole search to ask for again. */
export async function openNewSearch(preset) {
  const dialog = openDialog("New search");
  try {
    const [tasks, contexts] = await Promise.all([
      taskNamesInUse(preset.task),
      get(["contexts"], { limit: 500 }),
    ]);
    dialog.append(tasks.length ? searchForm(preset, tasks, contexts.items) : noTasks());
    dialog.querySelector("select")?.focus();
  } catch (error) {
    dialog.append(problem(error.message));
  }
}
