// Which version and window the address names, and the controls that change them.

import { address, choose, naming, sameChoices } from "address.js";
import { picker } from "elements.js";
import { seriesName } from "format.js";

const OWNER = ["model", "version", "decision"];

/** The first, if the address names none; undefined if it names one that is not there. */
export function selectedSeries(overview) {
  if (!address().model) return overview.series[0];
  const exact = overview.series.find((series) => sameChoices(naming(series), address(), OWNER));
  const given = OWNER.filter((name) => address()[name]);
  return exact ?? overview.series.find((series) => sameChoices(naming(series), address(), given));
}

/** Its place among the series' windows. By default it is the one that is tuned on. */
export function selectedWindow(series) {
  const place = (length) => series.windows.findIndex(([each, view]) => each === length && view === selectedView());
  return place(address().window) < 0 ? place(series.settled.window) : place(address().window);
}

export function seriesPicker(overview, selected) {
  const options = overview.series.map((series) => [series.id, seriesName(series)]);
  const onpick = (id) => choose({ ...naming(overview.series.find((series) => series.id === id)), threshold: null });
  return picker("Model", options, selected.id, onpick);
}

export function windowPickers(series) {
  const lengths = [...new Set(series.windows.map(([length]) => length))].map((length) => [length, length]);
  const views = [
    ["settled", "Settled: labels are in"],
    ["recent", "Recent: labels still coming"],
  ];
  return [
    picker("Window", lengths, series.windows[selectedWindow(series)][0], (window) => choose({ window })),
    picker("View", views, selectedView(), (view) => choose({ view })),
  ];
}

function selectedView() {
  return address().view === "recent" ? "recent" : "settled";
}
