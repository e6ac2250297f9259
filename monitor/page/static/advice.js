// What has been done about a version's threshold, what is recommended, and the commands that apply or undo it.

import { naming } from "address.js";
import { h } from "dom.js";
import { notice } from "elements.js";
import { changeText, exclusionText, microseconds, moment, prose, segmentName } from "format.js";
import { sourceStatus } from "source.js";

const MOST_SEGMENTS = 5;

export function advice(overview, series, alerts) {
  const { recommendation, threshold, segment_thresholds: segments } = series;
  const since = Math.min(...[series.latest.start, ...alerts.map((alert) => alert.since)].map(microseconds));
  const live = overview.kind === "live";
  const stopgap = live && alerts.length > 0 && restoringCommand(series);
  const listed = segments.toSorted((one, other) => Boolean(other.pinned_at) - Boolean(one.pinned_at));
  const unlisted = listed.splice(MOST_SEGMENTS);
  return [
    [series, ...listed].map((each) => actions({ ...series, ...each }, since, live)),
    unlisted.length > 0 && h("p.note", `Also pinned or advised to change: ${unlisted.map(segmentName).join(", ")}.`),
    series.excluded
      .filter(({ until }) => until === null || until > microseconds(series.settled.start))
      .map((each) => notice("quiet", "Excluded from tuning:", exclusionText(each))),
    recommendation?.threshold === threshold &&
      (recommendation.hold
        ? notice("warning", "The threshold is held.", prose(recommendation.reason), stopgap)
        : h("div", prose(recommendation.reason), stopgap)),
  ];
}

/** After a shift in the scores, a person need not wait for the labels that a recommendation needs. */
function restoringCommand(series) {
  const { shift } = series.recommendation ?? {};
  if (!shift || shift.favoured === "traffic" || shift.restoring === series.threshold) return null;
  const answered = series.move?.at >= microseconds(shift.since);
  return !answered && commandLine("To restore the flag rate without waiting", ["pin", shift.restoring], series);
}

/** For a version's threshold or a segment's. A move is told while it is pinned, or if it came after `since`. */
function actions(owner, since, live) {
  const { recommendation: advised, threshold, move, pinned_at: pinned } = owner;
  const command = (purpose, ...words) => live && commandLine(purpose, words, owner);
  const where = owner.segment ? ` for ${segmentName(owner)}` : "";
  return [
    pinned &&
      notice(
        "warning",
        `Pinned at ${threshold}${where} since ${moment(pinned)} UTC.`,
        "Only a person moves it.",
        command("To end the pin", "resume"),
      ),
    advised &&
      advised.threshold !== threshold &&
      notice(
        "warning",
        `Recommended${where}${advised.hold ? " before the hold" : ""}: ${advised.threshold}, in place of ${threshold}.`,
        prose(advised.reason),
        command("To apply it", "approve", "--expect", advised.threshold),
      ),
    move?.threshold === threshold &&
      (move.at >= since || Boolean(pinned)) &&
      notice("quiet", `${moment(move.at)} UTC:`, changeText(move), command(`To go back to ${move.before}`, "rollback")),
  ];
}

function commandLine(purpose, words, owner) {
  const { model, version, decision, value: segment } = naming(owner);
  const options = Object.entries({ model, version: version ?? (owner.versioned ? "" : null), decision, segment })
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
