// The pieces that several views are made of.

import { h } from "dom.js";
import { count, legible, ratio, sentence, words } from "format.js";

const SIGNS = { good: "✓", warning: "!", bad: "▲", quiet: "…" }; // so that no meaning rests on colour alone

export const WHY_UNKNOWN = { too_early: "too early", selective: "not known" };

/** Why some of these windows, periods or backtests have no ratios. Empty if all have. */
export function whyWithheld(rows) {
  const early = "labels are still coming, and too few are in to correct for the rest";
  const reasons = rows.filter(({ basis }) => basis in WHY_UNKNOWN).map(({ doubt }) => doubt ?? early);
  return reasons.length ? sentence(reasons[0]) : "";
}

/** A count that rests on labels which have not come is unknown, like the ratios. */
export function knownCount({ basis }, size) {
  return basis in WHY_UNKNOWN ? "?" : count(size);
}

export function badge(tone, text) {
  return h(`span.badge.${tone}`, h("span", { "aria-hidden": true }, SIGNS[tone]), text);
}

export function notice(tone, title, ...text) {
  return h(`div.notice.${tone}`, h("strong", title), " ", text);
}

/** Each message is as the report has it, since it may begin with a name. */
export function warningList(warnings, label = "Warnings") {
  const item = ({ name, message }) => h("li", notice("warning", `Warning: ${words(name)}.`, `${legible(message)}.`));
  return h("ul.alerts", { "aria-label": label }, warnings.map(item));
}

export function empty(title, text) {
  return h("div.card.empty", h("h2", title), h("p", text));
}

export function stats(named) {
  return h(
    "dl.stats",
    Object.entries(named).map(([name, value]) => h("div", h("dt", name), h("dd", String(value)))),
  );
}

/** `options` are [value, text] pairs. */
export function picker(label, options, value, onpick) {
  const choices = options.map(([each, text]) => h("option", { value: each }, text));
  if (!options.some(([each]) => each === value)) choices.unshift(h("option", { value, disabled: "" }, value));
  const onchange = (event) => onpick(event.target.value);
  return h("label.field", h("span", label), h("select", { value, onchange, "aria-label": label }, choices));
}

/** `columns` give each heading's cell for a row. The first names the row. */
export function table(title, columns, rows, note, lead) {
  const entries = Object.entries(columns).filter(([, cell]) => cell);
  const cells = (row) =>
    entries.map(([, cell], index) => (index ? h("td", cell(row)) : h("th", { scope: "row" }, cell(row))));
  const head = h(
    "thead",
    h(
      "tr",
      entries.map(([heading]) => h("th", { scope: "col" }, heading)),
    ),
  );
  const body = h(
    "tbody",
    rows.map((row) => h("tr", cells(row))),
  );
  const scroller = h("div.scroller", { tabindex: 0, role: "region", "aria-label": title }, h("table", head, body));
  return h("section.card", h("h3", title), lead && h("p", lead), scroller, note && h("p.note", note));
}

/** A ratio of a window, drawn on a scale from 0 to 1 with its 95% interval. */
export function gauge(figures, key) {
  const [value, interval] = [figures[key], figures.intervals[key]];
  if (value === null) return h("span.note", WHY_UNKNOWN[figures.basis] ?? "–");
  const [low, high] = interval ?? [value, value];
  const place = {
    style: `--value: ${value}; --low: ${low}; --high: ${high}`,
    title: `95%: ${ratio(low)} to ${ratio(high)}`,
  };
  return h(`span.gauge.${key}`, ratio(value), h("span.scale", place));
}

export const RATIO_COLUMNS = {
  Precision: (row) => gauge(row, "precision"),
  Recall: (row) => gauge(row, "recall"),
  F1: (row) => gauge(row, "f1"),
};
