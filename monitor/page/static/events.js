// A version's changes of threshold, alerts, outages and excluded times, newest first.

import { h } from "dom.js";
import { table } from "elements.js";
import { changeText, exclusionText, moment, prose, segmentName, words } from "format.js";

const MOST_EVENTS_LISTED = 300;

export function eventTable({ changes, segment_changes: ofSegments, alerts, outages, excluded }) {
  const events = [
    ...[...changes, ...ofSegments]
      .filter(({ before }) => before !== null)
      .map((change) => ({ at: change.at, text: changeText(change) })),
    ...alerts.flatMap((alert) => [
      { at: alert.at, text: `▲ Alert: ${alertName(alert)}. ${prose(alert.summary.split("; ")[0])}` },
      { at: alert.resolved_at, text: `✓ Resolved: ${alertName(alert)}. ${alert.why && prose(alert.why)}` },
    ]),
    ...excluded.map((each) => ({ at: each.since, text: `Excluded from tuning: ${exclusionText(each)}` })),
    ...outages.flatMap(({ since, until }) => [
      { at: since, text: "Labels stopped or thinned." },
      { at: until, text: "Labels came back." },
    ]),
  ];
  const listed = events.filter(({ at }) => at !== null).sort((one, other) => other.at - one.at);
  const columns = { "Time (UTC)": (event) => moment(event.at), Event: (event) => h("span.prose", event.text) };
  const cut = listed.length > MOST_EVENTS_LISTED && `The latest ${MOST_EVENTS_LISTED} of ${listed.length}.`;
  return listed.length > 0 && table("Changes and alerts", columns, listed.slice(0, MOST_EVENTS_LISTED), cut);
}

export function alertName(alert) {
  return [words(alert.name), segmentName(alert)].filter(Boolean).join(", ");
}
