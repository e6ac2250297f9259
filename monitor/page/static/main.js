// The frame around the views. The page is drawn again whenever the address or the documents change.

import { address, href, watchAddress } from "address.js";
import { drawCharts } from "chart.js";
import { h, patch } from "dom.js";
import { empty, notice } from "elements.js";
import { explorerView, sweepView } from "explorer.js";
import { moment, sentence, words } from "format.js";
import { labelsView } from "labels.js";
import { overviewView } from "overview.js";
import { segmentsView } from "segments.js";
import { selectedSeries } from "selection.js";
import { load, watchSource } from "source.js";
import { timeView } from "timeline.js";
import { versionsView } from "versions.js";

const VIEWS = new Map([
  ["overview", { title: "Overview", view: overviewView }],
  ["explorer", { title: "Explorer", view: explorerView }],
  ["time", { title: "Over time", view: timeView }],
  ["segments", { title: "Segments", view: segmentsView }],
  ["versions", { title: "Versions", view: versionsView }],
  ["labels", { title: "Labels", view: labelsView }],
]);

let sourceStatus = {};
let renders = 0;

async function render() {
  const turn = ++renders;
  const page = VIEWS.has(address().page) ? address().page : "overview";
  let overview, content;
  try {
    overview = sourceStatus.stamp && (await load("overview"));
    content = await contentOf(page, overview);
  } catch (error) {
    content = empty("This view could not be loaded", `${sentence(error.message)} It will be tried again.`);
  }
  if (turn !== renders) return;
  const problem =
    sourceStatus.problem && notice("bad", "These figures may be stale.", `The monitor: ${sourceStatus.problem}.`);
  document.title = `${overview?.title ?? VIEWS.get(page).title} · threshold-monitor`;
  patch(document.getElementById("page"), [
    masthead(page, overview),
    h("main", h("div", { role: "status" }, problem), warningList(overview?.warnings ?? []), content),
  ]);
  drawCharts();
}

/** Each message is as the report has it, since it may begin with a name. */
function warningList(warnings) {
  const item = ({ name, message }) => h("li", notice("warning", `Warning: ${words(name)}.`, `${message}.`));
  return h("ul.alerts", { "aria-label": "Warnings" }, warnings.map(item));
}

function contentOf(page, overview) {
  if (!overview) return empty("Warming up", "No event has been read yet. This page will fill in by itself.");
  if (overview.kind === "sweep") return sweepView(overview);
  if (!overview.series.length) return overviewView(overview);
  const series = selectedSeries(overview);
  if (!series && page !== "overview") {
    return empty("No such model or version", [
      "None of its predictions is held now. See the ",
      h("a", { href: "#" }, "overview"),
      ".",
    ]);
  }
  return VIEWS.get(page).view(overview, series);
}

function masthead(page, overview) {
  const link = ([name, { title }]) => {
    const target = href(name === "overview" ? { page: name } : { ...address(), page: name, all: null });
    return h("a", { href: target, "aria-current": name === page && "page" }, title);
  };
  return h(
    "header.masthead",
    h("h1", "threshold-monitor"),
    overview?.kind !== "sweep" && h("nav", { "aria-label": "Views" }, [...VIEWS].map(link)),
    overview?.now && h("p.note", `${overview.kind === "live" ? "Live," : "Replayed to"} ${moment(overview.now)} UTC`),
  );
}

watchAddress(render);
new ResizeObserver(drawCharts).observe(document.body);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", render);
watchSource((status) => {
  sourceStatus = status;
  return render();
});
