// The explorer: the trade-off of any series, window and view.

import { address, choose, naming, sameChoices } from "address.js";
import { h } from "dom.js";
import { empty, notice, picker } from "elements.js";
import { microseconds, ratio, segmentName, timeSpan } from "format.js";
import { noSuchWindow, selectedWindow, seriesPicker, windowPickers } from "selection.js";
import { load } from "source.js";
import { tradeOff } from "tradeoff.js";

export async function explorerView(overview, whole) {
  const { segments } = await load(`series/${whole.id}`);
  const choices = [whole, ...segments];
  const selected = choices.find((each) => sameChoices(naming(each), address(), ["field", "value"]));
  const onpick = (id) => {
    const { field, value } = naming(choices.find((each) => each.id === id));
    choose({ field, value });
  };
  const options = choices.map((each) => [each.id, segmentName(each) || "All"]);
  const controls = h(
    "div.controls",
    seriesPicker(overview, whole),
    segments.length > 0 && picker("Segment", options, selected?.id ?? "", onpick),
    windowPickers(whole),
  );
  if (!selected) return [controls, empty("No such segment", "None of its predictions is held now.")];

  const series = await load(`series/${selected.id}`);
  const held = series.windows[selectedWindow(whole)];
  if (!held) return [controls, noSuchWindow(whole)];
  const drawn = held.bins ? held : standIn(series.windows, held);
  const figures = `At ${series.current}, its precision is ${ratio(held.precision)} and its recall ${ratio(held.recall)}.`;
  const mixed = whole.own_thresholds > 0 && !selected.segment?.[whole.thresholds_by];
  const instead = `What follows is for the recent ${drawn.window}, ${timeSpan(drawn)}.`;
  return [
    controls,
    h("div", drawn !== held && notice("quiet", "A segment's latest stretch has no curves.", `${figures} ${instead}`)),
    h("div", mixed && notice("quiet", "Some of these rows have their segment's threshold.", "Here all have one.")),
    tradeOff(series, drawn),
  ];
}

/** The longest recent window that lies within a stretch, or else the shortest. */
function standIn(windows, stretch) {
  const recent = windows.filter(({ view }) => view === "recent");
  recent.sort((one, other) => microseconds(one.start) - microseconds(other.start));
  return recent.find(({ start }) => microseconds(start) >= microseconds(stretch.start)) ?? recent.at(-1);
}
