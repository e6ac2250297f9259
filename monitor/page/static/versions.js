// One model's versions, side by side.

import { href, naming } from "address.js";
import { chart, literal, marks } from "chart.js";
import { PRECISION_RECALL_AXES, ROC_AXES, path, randomBaseline } from "curves.js";
import { h } from "dom.js";
import { RATIO_COLUMNS, table } from "elements.js";
import { count, moment, percent, ratio, timeSpan } from "format.js";
import { MEAN_COST, explorerLink, windowColumns, withheldNotice } from "segments.js";
import { noSuchWindow, selectedWindow, seriesPicker, windowPickers } from "selection.js";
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
  const { held, retired } = await load(`versions/${selected.model_id}`);
  const live = selected.windows ? selected : overview.series.find((each) => each.model_id === selected.model_id);
  const place = live && selectedWindow(live);
  return [
    h("div.controls", seriesPicker(overview, selected), live && windowPickers(live)),
    live && (place < 0 ? noSuchWindow(live) : await compared(held, place, live, retired.length)),
    retired.length > 0 && retiredTable(retired),
  ];
}

function retiredTable(versions) {
  const columns = {
    Version: (row) => h("a", { href: href({ page: "time", ...naming(row) }) }, versionName(row)),
    ...RATIO_COLUMNS,
    "Flag rate": (row) => percent(row.flag_rate),
    Predictions: (row) => count(row.predictions),
    Predicted: timeSpan,
  };
  return table("Retired versions", columns, versions, "Over all their predictions, at the thresholds then in force.");
}

async function compared(held, place, selected, anyRetired) {
  const versions = held.map((windows) => windows[place]);
  const columns = {
    Version: (row) => explorerLink(row, versionName(row)),
    [MEAN_COST]: null, // keeps the first place for it
    ...windowColumns(versions),
    "ROC AUC": (row) => ratio(row.roc_auc),
    Threshold: (row) => String(row.threshold),
    "Since (UTC)": versions[0].view === "latest" && ((row) => moment(row.start)),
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
  const alone = versions.length === 1 && !anyRetired;
  const note = "Diamonds mark the thresholds in force. Versions compare fairly only if they score the same traffic.";
  return [
    withheldNotice(versions),
    table(`Versions of ${selected.model}`, columns, versions, alone && "This model has one version."),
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
