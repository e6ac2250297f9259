// Which version and window the address names, and the controls that change them.

import { address, choose, naming, sameChoices } from "address.js";
import { worstFirst } from "health.js";
import { h } from "dom.js";
import { empty, picker } from "elements.js";
import { percent, seriesName, timeSpan } from "format.js";

const OWNER = ["model", "version", "decision"];
const VIEWS = [
  ["latest", "Latest stretch"],
  ["recent", "Recent: labels still coming"],
  ["settled", "Settled: labels are in"],
];
const CAUSES = {
  scores: "since the scores changed",
  labels: "since the scores' meaning changed",
  outage: "since labels came back",
};

/** Of those that the address allows, the one that most needs attention. Undefined if it names one that is not there. */
export function selectedSeries(overview) {
  const known = [...worstFirst(overview).map(({ series }) => series), ...overview.retired];
  const given = OWNER.filter((name) => address()[name]);
  const matching = (names) => known.find((series) => sameChoices(naming(series), address(), names));
  return matching(OWNER) ?? matching(given);
}

/** Its place among the series' windows, or -1 if the address names one that is not there. */
export function selectedWindow(series) {
  const { window: length, view } = wanted(series);
  return series.windows.findIndex((each) => each.view === view && (view === "latest" || each.window === length));
}

export function noSuchWindow(series) {
  const { window: length, view } = wanted(series);
  return empty("No such window", `${series.model} has no window “${length} ${view}”. Pick one above.`);
}

export function seriesPicker(overview, selected) {
  const known = [...overview.series, ...overview.retired];
  const options = known.map((series) => [series.id, `${seriesName(series)}${series.windows ? "" : " (retired)"}`]);
  const onpick = (id) => {
    const series = known.find((each) => each.id === id);
    const kept = series.windows?.some((each) => each.window === address().window);
    choose({ ...naming(series), threshold: null, window: kept ? address().window : null });
  };
  return picker("Model", options, selected.id, onpick);
}

/** With the dates of what they pick. */
export function windowPickers(series) {
  const { window: length, view } = wanted(series);
  const lengths = series.windows.filter((each) => each.view === "settled").map(({ window }) => [window, window]);
  const onview = (picked) => choose({ view: picked, window: picked === "latest" ? null : length });
  const held = series.windows[selectedWindow(series)];
  return [
    picker("View", VIEWS, view, onview),
    h("span", view !== "latest" && picker("Window", lengths, length, (window) => choose({ window, view }))),
    h("p.note.dates", held && dates(held, series)),
  ];
}

export function dates(held, series) {
  const trusted = series.latest.basis !== "selective"; // lost labels pass for a change of meaning
  const cause = held.view === "latest" && trusted && CAUSES[series.latest.cause];
  const partly = held.covered < 1 && `the data covers ${percent(held.covered)} of that`;
  return [timeSpan(held), cause, partly].filter(Boolean).join(", ");
}

/** By default the latest stretch. A length alone means the settled window, and a view alone the longest. */
function wanted(series) {
  const { window: length, view } = address();
  return { window: length ?? series.settled.window, view: view ?? (length ? "settled" : "latest") };
}
