// Plotly, loaded when the first figure needs it, and dressed in the page's colours.

import { el, fill, problem } from "./dom.js";

let loading;

function plotly() {
  loading ??= new Promise((resolve, reject) => {
    const onerror = () => {
      loading = null;
      reject(new Error("The plotting library did not load. Reload the page."));
    };
    const onload = () => resolve(window.Plotly);
    document.head.append(el("script", { src: "dashboard/plotly.min.js", onload, onerror }));
  });
  return loading;
}

export const colour = (name) =>
  getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

/** Plotly reads some HTML in every label, so users' text goes through here. */
export function label(text, longest = 80) {
  const letters = [...text];
  // Cut in the middle, since long names often differ only at the end.
  const end = Math.floor(longest / 3);
  const kept = [...letters.slice(0, longest - end - 1), "…", ...letters.slice(-end)];
  const short = letters.length > longest ? kept.join("") : text;
  return short.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

export function axis(title, settings = {}) {
  return {
    title: { text: label(title, 48), standoff: 8, font: { size: 12 } },
    type: "linear",
    automargin: true,
    fixedrange: true,
    zeroline: false,
    ticks: "",
    gridcolor: colour("grid"),
    ...settings,
  };
}

/** Pages do not wait for this, so that a slow figure holds up nothing else. */
export async function draw(element, traces, layout) {
  const Plotly = await plotly().catch(({ message }) => fill(element, problem(message)));
  if (!Plotly || !element.isConnected) return;
  element.querySelector(".problem")?.remove();
  const family = getComputedStyle(element).fontFamily;
  const dressed = {
    font: { family, size: 12, color: colour("muted") },
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
    margin: { l: 8, r: 8, t: 8, b: 8 },
    showlegend: true,
    legend: {
      orientation: "h",
      x: 0,
      y: 1.01,
      yanchor: "bottom",
      traceorder: "normal",
      // Evens out markers, but would thicken lines.
      itemsizing: traces.some(({ mode }) => mode?.startsWith("lines+")) ? "trace" : "constant",
    },
    hovermode: "closest",
    hoverlabel: {
      bgcolor: colour("ink"),
      bordercolor: colour("ink"),
      font: { family, color: colour("card") },
    },
    // Keeps what the user zoomed to or hid, through live updates.
    uirevision: "kept",
    ...layout,
  };
  const config = { displayModeBar: false, responsive: true, typesetMath: false, showTips: false };
  await Plotly.react(element, traces, dressed, config);
}

/** Frees the figures under `parent`, which Plotly would otherwise keep for their resize handlers. */
export function discardFigures(parent) {
  for (const figure of parent.querySelectorAll(".js-plotly-plot")) window.Plotly.purge(figure);
}
