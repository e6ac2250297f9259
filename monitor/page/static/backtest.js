// What following the recommendations would have given in a replay.

import { RATIO_COLUMNS, knownCount, table, whyWithheld } from "elements.js";
import { count, money, percent, ratio } from "format.js";

export function backtestSentence({ followed, fixed, objective, changes, basis, doubt }) {
  if (followed.value === null || fixed.value === null) {
    const withheld = whyWithheld([{ basis, doubt }]);
    return withheld ? `No ratios or costs. ${withheld}` : `No ${objective}: ${doubt ?? "too few labels"}.`;
  }
  if (!changes) return `The recommendation never left ${fixed.threshold}, so following it would have changed nothing.`;
  const [lead, other] = ["Following the recommendations would have", `at a fixed ${fixed.threshold}`];
  if (objective !== "cost") {
    return `${lead} given ${objective} ${ratio(followed.value)}, against ${ratio(fixed.value)} ${other}.`;
  }
  const saved = fixed.value - followed.value;
  const amount = `${money(Math.abs(saved))} (${percent(Math.abs(saved / fixed.value))})`;
  const totals = `a cost of ${money(followed.value)}, against ${money(fixed.value)} ${other}`;
  return `${lead} ${saved >= 0 ? "saved" : "lost"} ${amount}: ${totals}.`;
}

export function backtestTable(backtest) {
  const { followed, fixed, hindsight, objective, predictions, changes, basis } = backtest;
  const rows = [
    { ...followed, name: "As recommended" },
    { ...fixed, name: `Fixed at ${fixed.threshold}` },
    hindsight && { ...hindsight, name: `Best in hindsight, ${hindsight.threshold}` },
  ];
  const columns = {
    Threshold: (row) => row.name,
    [objective === "cost" ? "Cost" : `Objective (${objective})`]: (row) =>
      (objective === "cost" ? money : ratio)(row.value),
    ...RATIO_COLUMNS,
    "Flag rate": (row) => percent(row.flag_rate),
    Missed: (row) => knownCount({ basis }, row.fn),
    "False alarms": (row) => knownCount({ basis }, row.fp),
  };
  const note = `Over ${count(predictions)} predictions. Changes of the recommendation: ${count(changes)}.`;
  return table("Backtest", columns, rows.filter(Boolean), note, backtestSentence(backtest));
}
