// The alerts that are firing.

import { href, naming } from "address.js";
import { h } from "dom.js";
import { badge } from "elements.js";
import { moment, prose, segmentName, seriesName, words } from "format.js";
import { offline } from "source.js";

const MOST_SEGMENTS_NAMED = 6;

/** Alerts of one name are told once, by the first of them. */
export function alertGroups(alerts) {
  const kind = ({ name, model, version, decision }) => JSON.stringify([name, model, version, decision]);
  return [...Map.groupBy(alerts, kind).values()];
}

/** On the card of a `series`, they do not repeat its name or its recommendation. */
export function alertList(label, groups, series) {
  return h(
    "ul.alerts",
    { "aria-label": label },
    groups.map((group) => alertItem(group, series)),
  );
}

function alertItem([told, ...others], series) {
  const link = (alert, text) => h("a", { href: href({ page: "explorer", ...naming(alert) }) }, text);
  const named = others
    .slice(0, MOST_SEGMENTS_NAMED)
    .map((alert, index) => [index ? ", " : "", link(alert, segmentName(alert))]);
  const more = others.length > named.length && ` and ${others.length - named.length} more`;
  const bySegment = series && (told.segment || told.segments.length > 0 || others.length > 0);
  return h(
    "li.notice.bad",
    badge("bad", words(told.name)),
    " ",
    h("span.summary", prose(told.summary.split(`; ${series?.recommendation?.reason}`)[0])),
    h(
      "p.note",
      `Fired ${moment(told.fired_at)} UTC`,
      series ? "." : ` for ${seriesName(told)}.`,
      named.length > 0 && [" Also for ", named, more, "."],
      bySegment && [" ", h("a", { href: href({ page: "segments", ...naming(series) }) }, "Compare the segments"), "."],
      !offline && [" ", h("a", { href: `runbook#${told.name.replaceAll("_", "")}` }, "Runbook"), "."],
    ),
  );
}
