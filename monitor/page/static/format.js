// Figures and names as text. An undefined figure is null in documents and NaN in sweeps, and shows as a dash.

const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const CENTS = new Intl.NumberFormat("en", { maximumFractionDigits: 2 });
const TIME_UNITS = [
  ["d", 86400],
  ["h", 3600],
  ["m", 60],
];

const orDash = (format) => (value) => (Number.isFinite(value) ? format(value) : "–");

export const ratio = orDash((value) => value.toFixed(3));
export const percent = orDash((value) => `${(100 * value).toFixed(value > 0 && value < 0.01 ? 2 : 1)}%`);
export const count = orDash(WHOLE.format);
export const money = orDash((value) => (Math.abs(value) < 1000 ? CENTS : WHOLE).format(value));

export const duration = orDash((seconds) => {
  const [unit, length] = TIME_UNITS.find(([, each]) => seconds >= each) ?? ["s", 1];
  return `${Number((seconds / length).toFixed(1))}${unit}`;
});

export function microseconds(rfc3339) {
  return 1000 * Date.parse(rfc3339);
}

/** In UTC, from RFC 3339 or from microseconds. */
export function moment(time) {
  const date = new Date(typeof time === "number" ? time / 1000 : time);
  return date.toISOString().slice(0, 19).replace("T", " ").replace(/:00$/, "");
}

/** An override of the writing direction in a name would reverse the rest of its sentence, so it is spelled out. */
export function legible(text) {
  return text.replace(/[\u202a-\u202e\u2066-\u2069]/g, (mark) => `\\u${mark.charCodeAt(0).toString(16)}`);
}

export function sentence(text) {
  return legible(`${text[0].toUpperCase()}${text.slice(1)}.`);
}

export function timeSpan({ start, end }) {
  return `${moment(start)} to ${moment(end)} UTC`;
}

/** One of the monitor's own messages as a sentence, with its times as the page writes them. */
export function prose(message) {
  return sentence(message.replace(/\b(\d{4}-\d\d-\d\d)T(\d\d:\d\d):[\d.]+Z/g, "$1 $2 UTC"));
}

/** An entry of a threshold's history. */
export function changeText({ before, threshold, recommended, by, command, reason, segment }) {
  if (before === threshold && !by) return `Recommended ${recommended}.`;
  const whose = segment ? `Threshold for ${segmentName({ segment })}` : "Threshold";
  const what = before === threshold ? `${whose} stayed at ${before}` : `${whose} moved from ${before} to ${threshold}`;
  if (command) return `${what}: ${command} by ${by}${reason && `, “${reason}”`}.`;
  return by === "configuration" ? `${what}: the configuration changed.` : `${what}. ${reason && prose(reason)}`;
}

export function exclusionText({ since, until, reason }) {
  const span = until ? timeSpan({ start: since, end: until }) : `${moment(since)} UTC onwards`;
  return `${span}${reason && `, “${reason}”`}.`;
}

export function words(name) {
  return name.replaceAll("_", " ");
}

export function segmentName({ segment }) {
  return Object.entries(segment ?? {})
    .map(([field, value]) => legible(`${field} = ${value}`))
    .join();
}

export function seriesName(series) {
  const decision = series.decision === "default" ? null : series.decision;
  return legible([series.model, series.version, decision, segmentName(series)].filter(Boolean).join(" · "));
}
