// What has been done about a version's threshold, what is recommended, and the commands that apply or undo it.

import { naming } from "address.js";
import { h } from "dom.js";
import { notice } from "elements.js";
import { changeText, exclusionText, microseconds, moment, prose } from "format.js";
import { sourceStatus } from "source.js";

export function advice(overview, series, alerts) {
  const { recommendation, threshold, move, latest } = series;
  const command = (purpose, ...words) => overview.kind === "live" && commandLine(purpose, words, series);
  const moving = recommendation && recommendation.threshold !== threshold;
  const since = Math.min(...[latest.start, ...alerts.map((alert) => alert.since)].map(microseconds));
  return [
    moving &&
      notice(
        "warning",
        `Recommended: ${recommendation.threshold}, in place of ${threshold}.`,
        prose(recommendation.reason),
        command("To apply it", "approve", "--expect", recommendation.threshold),
      ),
    series.pinned_at &&
      notice(
        "warning",
        `Pinned at ${threshold} since ${moment(series.pinned_at)} UTC.`,
        "Only a person moves it.",
        command("To end the pin", "resume"),
      ),
    move?.threshold === threshold &&
      (move.at >= since || Boolean(series.pinned_at)) &&
      notice("quiet", `${moment(move.at)} UTC:`, changeText(move), command(`To go back to ${move.from}`, "rollback")),
    series.excluded
      .filter(({ until }) => until === null || until > microseconds(series.settled.start))
      .map((each) => notice("quiet", "Excluded from tuning:", exclusionText(each))),
    recommendation &&
      !moving &&
      (recommendation.hold
        ? notice("warning", "The threshold is held.", prose(recommendation.reason))
        : h("p", prose(recommendation.reason))),
  ];
}

function commandLine(purpose, words, series) {
  const options = Object.entries({ ...naming(series), version: series.version ?? (series.versioned ? "" : null) })
    .filter(([, value]) => value != null)
    .flatMap(([name, value]) => [`--${name}`, value]);
  const line = ["threshold-monitor", ...words, "-c", sourceStatus().config_file ?? "CONFIG", ...options];
  const unbroken = line.map((word, index) => [index ? " " : "", h("span", shellWord(String(word)))]);
  return h("div.command", h("span.note", `${purpose}:`), h("code", unbroken));
}

/** Names come from messages, so a POSIX shell must take each as one word, and as nothing more. */
function shellWord(text) {
  return /^[\w./:@+-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;
}
