// The explorer: the trade-off of any series, window and view.

import { address, choose, naming, sameChoices } from "address.js";
import { h } from "dom.js";
import { empty, picker } from "elements.js";
import { moment, percent, segmentName } from "format.js";
import { selectedWindow, seriesPicker, windowPickers } from "selection.js";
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
  const controls = [
    seriesPicker(overview, whole),
    segments.length > 0 && picker("Segment", options, selected?.id ?? "", onpick),
    windowPickers(whole),
  ];
  if (!selected) return [h("div.controls", controls), empty("No such segment", "None of its predictions is held now.")];

  const series = await load(`series/${selected.id}`);
  const held = series.windows[selectedWindow(whole)];
  const partly = held.covered < 1 && `; the data covers ${percent(held.covered)} of that`;
  const span = h("p.note", `${moment(held.start)} to ${moment(held.end)} UTC`, partly);
  return [h("div.controls", controls, span), tradeOff(series, held)];
}

export async function sweepView({ title, verdict }) {
  const series = await load("series");
  return [h("div.lead", h("h2", title), h("p", verdict)), tradeOff(series, series.windows[0])];
}
