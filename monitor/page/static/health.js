// How badly each version and alert needs attention.

/** Worst first. Harm that labels have shown comes before what only hints at it. */
const GRAVITY = [
  "no_better_than_random",
  "predictions_stopped",
  "recall_drop",
  "constraint_broken",
  "precision_drop",
  "cost_rise",
  "labels_stopped",
  "objective_decay",
  "many_rejects",
  "many_orphans",
  "score_drift",
  "flag_rate_shift",
];
const TONES = ["bad", "warning", "quiet", "good"];

/** Each version with its alerts and its verdict. Among equals, the newest comes first. */
export function worstFirst(overview) {
  return overview.series
    .map((series) => ({ series, alerts: alertsOf(overview, series) }))
    .map((each) => ({ ...each, ...verdictOn(each) }))
    .sort(
      (one, other) =>
        TONES.indexOf(one.tone) - TONES.indexOf(other.tone) ||
        (one.alerts.length && byGravity(one.alerts[0], other.alerts[0])) ||
        other.series.last_at - one.series.last_at ||
        other.series.first_at - one.series.first_at,
    );
}

/** Those of a version, its segments and its model, worst first. */
export function alertsOf(overview, series) {
  return series.alerts.map((place) => overview.alerts[place]).sort(byGravity);
}

/** Those that no version's card shows, as when a model's predictions have all expired. */
export function strayAlerts(overview) {
  const shown = new Set(overview.series.flatMap((series) => series.alerts));
  return overview.alerts.filter((_, place) => !shown.has(place)).sort(byGravity);
}

function byGravity(one, other) {
  const change = ({ from, to }) => (from ? Math.abs(to / from - 1) : 0);
  return (
    GRAVITY.indexOf(one.name) - GRAVITY.indexOf(other.name) ||
    Boolean(one.segment) - Boolean(other.segment) ||
    change(other) - change(one)
  );
}

function verdictOn({
  series: { recommendation: advice, settled, pinned_at: pinned, segment_thresholds: segments },
  alerts,
}) {
  if (alerts.length) return { tone: "bad", verdict: "Alerting" };
  if (pinned || segments.some((each) => each.pinned_at)) return { tone: "warning", verdict: "Pinned" };
  if ([advice, ...segments.map((each) => each.recommendation)].some((each) => each?.status === "update"))
    return { tone: "warning", verdict: "Change advised" };
  if (!advice || !settled.predictions) return { tone: "quiet", verdict: "Warming up" };
  return advice.hold ? { tone: "warning", verdict: "On hold" } : { tone: "good", verdict: "Healthy" };
}
