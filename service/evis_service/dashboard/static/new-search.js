// The form that starts a search.

import { get, post, taskNames } from "./api.js";
import { el, empty, field, openDialog, problem, select } from "./dom.js";
import { go, linkTo } from "./route.js";

const METHODS = ["evis-bayes", "evis", "evis-fixed", "history-reuse", "sobol"];
const RULES = [
  ["m-of-n", "m successes in n fresh trials"],
  ["adaptive", "Adaptive: as few fresh trials as the evidence allows"],
  ["certificate", "A certified success rate"],
  ["none", "None: take the first success"],
];

const integer = (value, min, extra = {}) =>
  el("input", { type: "number", min, value: value ?? "", required: true, ...extra });
const share = (value) => integer(value, 0, { max: 1, step: "any" });

function ruleFields(qualification) {
  const { m = 5, n = 6, success_rate = 0.8, confidence = 0.95 } = qualification ?? {};
  const inputs = {
    "m-of-n": [
      ["m", "Successes (m)", integer(m, 1)],
      ["n", "Trials (n)", integer(n, 1)],
    ],
    certificate: [
      ["success_rate", "Success rate", share(success_rate)],
      ["confidence", "Confidence", share(confidence)],
    ],
    adaptive: [],
    none: [],
  };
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

function searchForm(preset, tasks, contexts) {
  const task = select(tasks, preset.task);
  const context = el("input", { required: true, value: preset.context ?? "", autocomplete: "off" });
  context.setAttribute("list", "contexts");
  const known = el(
    "datalist",
    { id: "contexts" },
    contexts.map(({ name }) => el("option", { value: name })),
  );
  const method = select(METHODS, preset.method);
  const budget = integer(preset.budget, 1, { required: false, placeholder: "automatic" });
  const confirmations = integer(0, 0);
  const seed = integer(0, 0, { max: Number.MAX_SAFE_INTEGER });
  const rule = ruleFields(preset.qualification);
  const complaint = problem();
  const submit = el("button.primary", "Start");

  const onsubmit = async (event) => {
    event.preventDefault();
    // A double click must not pay for two searches.
    submit.disabled = true;
    try {
      const search = await post(["searches"], {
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
      complaint.textContent = error.message;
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
    complaint,
    submit,
  );
}

/** `preset` may hold the task, context, method, budget and qualification to begin with. */
export async function openNewSearch(preset) {
  const dialog = openDialog("New search");
  try {
    const [tasks, contexts] = await Promise.all([taskNames(), get(["contexts"], { limit: 500 })]);
    const none = empty(
      "No tasks yet",
      "Define one with evis task, or import results with evis import.",
    );
    dialog.append(tasks.length ? searchForm(preset, tasks, contexts.items) : none);
    dialog.querySelector("select")?.focus();
  } catch (error) {
    dialog.append(problem(error.message));
  }
}
