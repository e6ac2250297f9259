// The frame around the views. The page is drawn again whenever the address or the documents change.

import { address, href, naming, spellOut, watchAddress } from "address.js";
import { drawCharts } from "chart.js";
import { h, patch } from "dom.js";
import { empty, notice, warningList } from "elements.js";
import { explorerView } from "explorer.js";
import { moment, sentence } from "format.js";
import { labelsView } from "labels.js";
import { overviewView } from "overview.js";
import { segmentsView } from "segments.js";
import { selectedSeries, seriesPicker } from "selection.js";
import { load, sourceStatus, watchSource } from "source.js";
import { sweepView } from "sweepview.js";
import { timeView } from "timeline.js";
import { versionsView } from "versions.js";

const VIEWS = new Map([
  ["overview", { title: "Overview", view: overviewView }],
  ["explorer", { title: "Explorer", view: explorerView }],
  ["time", { title: "Over time", view: timeView, ofRetired: true }],
  ["segments", { title: "Segments", view: segmentsView }],
  ["versions", { title: "Versions", view: versionsView, ofRetired: true }],
  ["labels", { title: "Labels", view: labelsView }],
]);

let renders = 0;

async function render() {
  const turn = ++renders;
  const page = VIEWS.has(address().page) ? address().page : "overview";
  let overview, content;
  try {
    overview = sourceStatus().ready && (await load("overview"));
    content = turn === renders && (await contentOf(page, overview));
  } catch (error) {
    content = empty("This view could not be loaded", `${sentence(error.message)} It will be tried again.`);
  }
  if (turn !== renders) return;
  const { problem } = sourceStatus();
  const title = overview ? "These figures may be stale." : "No figures yet.";
  document.title = `${overview?.title ?? VIEWS.get(page).title} · threshold-monitor`;
  patch(document.getElementById("page"), [
    h("div.banner", { role: "status" }, problem ? notice("bad", title, sentence(problem)) : null),
    masthead(page, overview),
    h("main", content),
  ]);
  fit();
}

/** Other sticky things stop below the banner. */
function fit() {
  document.body.style.setProperty("--banner", `${document.querySelector(".banner")?.offsetHeight ?? 0}px`);
  drawCharts();
}

async function contentOf(page, overview) {
  if (!overview) {
    return sourceStatus().decides === false
      ? empty("Another replica decides", "Only that one has the page. Its metric cluster_deciding is 1.")
      : empty("Warming up", "No event has been read yet. This page will fill in by itself.");
  }
  if (overview.kind === "sweep") return [warningList(overview.warnings), await sweepView(overview)];
  if (page === "overview" || overview.series.length + overview.retired.length === 0) return overviewView(overview);
  const series = selectedSeries(overview);
  const { own = [], others = [] } = Object.groupBy(overview.warnings, (warning) =>
    ofAnotherModel(warning, overview, series) ? "others" : "own",
  );
  const view = await ofOneVersion(VIEWS.get(page), overview, series);
  return [warningList(own), view, warningList(others, "Further warnings")];
}

/** A model's warning begins with its name, which may itself begin with a shorter one. */
function ofAnotherModel({ message }, overview, shown) {
  const named = overview.series.filter(({ model }) => [" ", ":"].some((next) => message.startsWith(model + next)));
  const [owner] = named.sort((one, other) => other.model.length - one.model.length);
  return owner && owner.model !== shown?.model;
}

function ofOneVersion({ view, ofRetired }, overview, series) {
  const pointer = (target, text) => [h("a", { href: href(target) }, text), "."];
  if (!series) return empty("No such model or version", ["See the ", pointer({ page: "overview" }, "overview")]);
  const { model, version, decision } = naming(series);
  spellOut({ model, version, decision });
  if (series.windows || ofRetired) return view(overview, series);
  const history = pointer({ page: "time", ...naming(series) }, "history");
  return [
    h("div.controls", seriesPicker(overview, series)),
    empty("This version is retired", ["None of its predictions is held now. See its ", history]),
  ];
}

function masthead(page, overview) {
  const link = ([name, { title }]) => {
    const target = href(name === "overview" ? { page: name } : { ...address(), page: name, all: null });
    return h("a", { href: target, "aria-current": name === page && "page" }, title);
  };
  const state = overview?.kind !== "live" ? "Replayed to" : sourceStatus().problem ? "Stale, as of" : "Live,";
  return h(
    "header.masthead",
    h("h1", "threshold-monitor"),
    overview?.kind !== "sweep" && h("nav", { "aria-label": "Views" }, [...VIEWS].map(link)),
    overview?.now && h("p.note", `${state} ${moment(overview.now)} UTC`),
  );
}

watchAddress(render);
new ResizeObserver(fit).observe(document.body);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", render);
watchSource(render);
