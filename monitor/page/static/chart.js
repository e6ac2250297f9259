// Charts. Views describe them as Plotly figures; they are drawn after the rest of the page, one at a time.

import { h } from "dom.js";

const CHART_SETTINGS = { displayModeBar: false, showTips: false };

const drawnPlots = new Map(); // the figure last drawn in each element, the longest ago first
let drawing = false;

export function colour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

/** Plotly reads tags and entities in its texts. This keeps users' text as it is. */
export function literal(text) {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

export function chart(title, { traces, x, y, height = 290, ...layout }, note) {
  const axis = {
    gridcolor: colour("grid"),
    linecolor: colour("rule"),
    zeroline: false,
    automargin: true,
    fixedrange: true,
  };
  const titled = ({ title: text, ...rest }) => ({ ...axis, title: { text, standoff: 8, font: { size: 12 } }, ...rest });
  const figure = {
    data: traces.map(apart),
    layout: {
      height,
      margin: { l: 48, r: 12, t: 8, b: 24 },
      font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: colour("faint") },
      paper_bgcolor: "rgba(0,0,0,0)",
      plot_bgcolor: "rgba(0,0,0,0)",
      hoverlabel: {
        bgcolor: colour("card"),
        bordercolor: colour("rule"),
        font: { color: colour("ink") },
        namelength: -1,
      },
      showlegend: true,
      legend: {
        orientation: "h",
        x: 0,
        y: 1.02,
        yanchor: "bottom",
        traceorder: "grouped",
        tracegroupgap: 0,
        itemclick: false,
        itemdoubleclick: false,
      },
      xaxis: titled(x),
      yaxis: titled(y),
      ...layout,
      shapes: layout.shapes?.map(apart),
    },
  };
  const plot = h("div.plot", { figure, role: "img", "aria-label": title, style: `height: ${height}px` });
  return h("figure.card", h("h3", title), plot, note && h("figcaption", note));
}

/** In groups of one, a legend's entries flow like words. Otherwise they take columns as wide as the widest. */
function apart(item) {
  return { legendgroup: item.name, ...item };
}

export function line(name, x, y, tint, { dash, width = 2, shape, ...more } = {}) {
  return { name, x, y, mode: "lines", line: { color: colour(tint), dash, width, shape }, ...more };
}

export function marks(name, x, y, symbol, tint, { size = 12, ...more } = {}) {
  const outline = { color: colour(symbol.endsWith("open") ? tint : "card"), width: symbol.endsWith("open") ? 2 : 1 };
  const marker = { symbol, size, color: colour(tint), line: outline };
  return { name, x, y, mode: "markers", marker, cliponaxis: false, ...more };
}

/** A band over the whole height of a chart. */
export function band(x0, x1, tint, more) {
  const fill = { fillcolor: colour(tint), line: { width: 0 }, layer: "below" };
  return { type: "rect", x0, x1, yref: "paper", y0: 0, y1: 1, ...fill, ...more };
}

export function upright(x, tint) {
  return {
    type: "line",
    x0: x,
    x1: x,
    yref: "paper",
    y0: 0,
    y1: 1,
    line: { color: colour(tint), width: 1.25 },
  };
}

/** Bring every chart up to date. Input is handled between charts, and only the newest figure of each is drawn. */
export async function drawCharts() {
  if (drawing) return;
  drawing = true;
  try {
    for (let plot; (plot = stalest()); await new Promise((resume) => setTimeout(resume))) {
      if (!(await library())) break;
      if (plot.isConnected) await draw(plot);
    }
    releaseRemoved();
  } finally {
    drawing = false;
  }
}

function stalest() {
  const isFresh = (plot, drawn) => drawn?.figure === plot.figure && drawn.width === plot.clientWidth;
  const stale = [...document.querySelectorAll(".plot")].filter((plot) => !isFresh(plot, drawnPlots.get(plot)));
  const order = [...drawnPlots.keys()];
  return stale.sort((one, other) => order.indexOf(one) - order.indexOf(other))[0];
}

async function draw(plot) {
  const { figure, clientWidth: width } = plot;
  const json = JSON.stringify({ ...figure, layout: { ...figure.layout, width } });
  const changed = drawnPlots.get(plot)?.json !== json;
  drawnPlots.delete(plot);
  drawnPlots.set(plot, { figure, width, json });
  if (changed) await Plotly.react(plot, { ...JSON.parse(json), config: CHART_SETTINGS });
}

function releaseRemoved() {
  for (const plot of drawnPlots.keys()) {
    if (plot.isConnected) continue;
    Plotly.purge(plot);
    drawnPlots.delete(plot);
  }
}

/** Null if it cannot be had now. */
function library() {
  const fetching = (done) =>
    document.head.append(h("script", { src: "page/plotly.js", onload: done, onerror: () => done(null) }));
  return window.Plotly ?? new Promise(fetching);
}
