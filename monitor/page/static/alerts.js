// The alerts that are firing.

import { href, naming } from "address.js";
import { h } from "dom.js";
import { badge } from "elements.js";
import { moment, segmentName, sentence, seriesName, words } from "format.js";

const MOST_SEGMENTS_NAMED = 6;

/** Those of a version, its segments and its model. */
export function alertsOf(overview, series) {
  return series.alerts.map((place) => overview.alerts[place]);
}

/** Those that no version's card shows, as when a model's predictions have all expired. */
export function strayAlerts(overview) {
  const shown = new Set(overview.series.flatMap((series) => series.alerts));
  return overview.alerts.filter((_, place) => !shown.has(place));
}

/** Alerts of one name are told once, by the whole series' if it has one, with links to the segments. */
export function alertList(alerts) {
  const kinds = Map.groupBy(alerts, ({ name, model, version, decision }) =>
    JSON.stringify([name, model, version, decision]),
  );
  return h("ul.alerts", { "aria-label": "Firing alerts" }, [...kinds.values()].map(alertItem));
}

function alertItem(alerts) {
  const told = alerts.find((alert) => !alert.segment) ?? alerts[0];
  const others = alerts.filter((alert) => alert !== told);
  const link = (alert, text) => h("a", { href: href({ page: "explorer", ...naming(alert), view: "recent" }) }, text);
  const named = others
    .slice(0, MOST_SEGMENTS_NAMED)
    .map((alert, index) => [index ? ", " : "", link(alert, segmentName(alert))]);
  const more = others.length > named.length && ` and ${others.length - named.length} more`;
  return h(
    "li.notice.bad",
    badge("bad", words(told.name)),
    ` ${sentence(told.summary)}`,
    h(
      "p.note",
      `Fired ${moment(told.fired_at)} for `,
      link(told, seriesName(told)),
      ".",
      named.length > 0 && [" Also: ", named, more, "."],
    ),
  );
}
