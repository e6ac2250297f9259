// One model's versions, side by side.

import { chart, literal, marks } from "chart.js";
import { PRECISION_RECALL_AXES, ROC_AXES, path, randomBaseline } from "curves.js";
import { h } from "dom.js";
import { table } from "elements.js";
import { ratio } from "format.js";
import { explorerLink, windowColumns, withheldNotice } from "segments.js";
import { selectedWindow, seriesPicker, windowPickers } from "selection.js";
import { load } from "source.js";
import { Sweep } from "sweep.js";

const VERSION_STYLES = [
  { tint: "recall", dash: "solid" },
  { tint: "precision", dash: "dash" },
  { tint: "f1", dash: "dot" },
  { tint: "cost", dash: "dashdot" },
  { tint: "ink", dash: "longdash" },
];

export async function versionsView(overview, selected) {
  const place = selectedWindow(selected);
  const first = overview.series.find(
    ({ model, decision }) => model === selected.model && decision === selected.decision,
  );
  const versions = await load(`versions/${first.id}/${place}`);
  const columns = {
    Version: (row) => explorerLink(row, versionName(row)),
    Threshold: (row) => String(row.threshold),
    ...windowColumns(versions),
    "ROC AUC": (row) => ratio(row.roc_auc),
  };
  const busiest = versions
    .filter((version) => version.roc_auc !== null)
    .sort((one, other) => (other.id === selected.id) - (one.id === selected.id) || other.predictions - one.predictions)
    .slice(0, VERSION_STYLES.length);
  const drawn = await Promise.all(
    versions
      .filter((version) => busiest.includes(version))
      .map(async (version, index) => {
        const { windows, goal } = await load(`series/${version.id}`);
        return { version, sweep: new Sweep(windows[place], goal), ...VERSION_STYLES[index] };
      }),
  );
  const note = "Diamonds mark the thresholds in force. Versions compare fairly only if they score the same traffic.";
  return [
    h("div.controls", seriesPicker(overview, selected), windowPickers(selected)),
    withheldNotice(versions),
    table(`Versions of ${selected.model}`, columns, versions, versions.length === 1 && "This model has one version."),
    drawn.length > 0 &&
      h(
        "div.charts",
        chart(
          "Precision–recall curves",
          { traces: overlaid(drawn, "recall", "precision"), height: 360, ...PRECISION_RECALL_AXES },
          note,
        ),
        chart("ROC curves", {
          traces: [...overlaid(drawn, "falseAlarms", "recall"), randomBaseline([0, 1])],
          height: 360,
          ...ROC_AXES,
        }),
      ),
  ];
}

function overlaid(drawn, x, y) {
  return drawn.flatMap(({ version, sweep, tint, dash }) => {
    const [name, point] = [literal(versionName(version)), sweep.at(version.threshold)];
    return [
      path(name, sweep, x, y, tint, dash),
      marks(name, [point[x]], [point[y]], "diamond", tint, { showlegend: false }),
    ];
  });
}

function versionName({ version }) {
  return version ?? "(no version)";
}
