"use strict";
// All text goes in as text nodes, never as markup.

const ROW = 20, MARKS = 44, PLOT = 90, AXIS = 18, MOST_ROWS = 200, HUES = 6, LETTER = 6.7;
const SIGNS = { fault: "!", crash: "✕", start: "▶" };
const STATES = { available: "available", ready: "ready, not yet available", unready: "not ready", ending: "terminating or finished" };

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  for (const child of children.flat()) if (child) node.append(child);
  return node;
}
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
// A parsed element lends its namespace.
const SVG = new DOMParser().parseFromString("<svg></svg>", "text/html").body.firstChild.namespaceURI;
const svg = (tag, attributes, ...children) => fill(document.createElementNS(SVG, tag), attributes, children);
const seconds = (ms) => `${(ms / 1000).toFixed(3)} s`;

async function unpack(packed) {
  const bytes = Uint8Array.from(atob(packed), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

/** Each stretch of moments in which a unit looks the same. */
function stretches({ units, moments }) {
  const rows = units.map(() => []);
  moments.forEach((moment, at) => {
    for (const [row, look] of moment.units ?? []) {
      const last = rows[row].at(-1);
      if (last) last.to = at;
      rows[row].push({ ...look, from: at, to: moments.length });
    }
  });
  return rows.map((row, index) => ({ name: units[index], spans: row.filter((span) => span.state !== "gone") }));
}

/** Of too many units, those that change nearest to the chosen moment. */
function nearest(rows, at) {
  const distance = ({ spans }) => Math.min(...spans.map((span) => Math.abs(span.from - at)));
  const kept = new Set(rows.toSorted((a, b) => distance(a) - distance(b)).slice(0, MOST_ROWS));
  return rows.filter((row) => kept.has(row));
}

function bar({ state, version }, hue, x, y, width) {
  const height = state === "ending" ? 4 : ROW - 5;
  const isLabelled = state !== "ending" && version.length * LETTER + 4 <= width;
  return svg("g", { class: `bar ${state} v${hue % HUES}` },
    svg("rect", { x: x + 0.5, y: y + (ROW - height) / 2, width: Math.max(width - 1, 0.5), height }),
    isLabelled && svg("text", { x: x + 3, y: y + 14 }, version));
}

/** A line that holds each value until the next moment, and has a gap where there is none. */
function staircase(values, column, y) {
  return values.map((value, at) => {
    if (value === null) return "";
    const start = (values[at - 1] ?? null) === null ? `M${at * column} ` : "V";
    return `${start}${y(value)}H${(at + 1) * column}`;
  }).join("");
}

function plot(moments, column, y, most) {
  const floors = moments.map((moment) => moment.floor);
  const under = floors.map((floor, at) => floor ? `M${at * column} ${y(0)}V${y(floor)}h${column}V${y(0)}z` : "");
  return [
    [0, most].map((value) => svg("path", { class: "grid", d: `M0 ${y(value)}H${moments.length * column}` })),
    svg("path", { class: "under", d: under.join("") }),
    svg("path", { class: "floor", d: staircase(floors, column, y) }),
    svg("path", { class: "available-line", d: staircase(moments.map((moment) => moment.available), column, y) }),
  ].flat();
}

function marks(moments, column, bottom) {
  const drawn = [], free = { step: 0, sign: 0, time: 0 };
  // A label is left out where the one before it is still in the way.
  const label = (line, x, y, text, attributes) => {
    if (x < free[line]) return;
    free[line] = x + text.length * LETTER + (line === "time" ? 30 : 1);
    drawn.push(svg("text", { x, y, ...attributes }, text));
  };
  moments.forEach(({ kind, ms }, at) => {
    const x = at * column;
    if (kind.step) {
      drawn.push(svg("path", { class: "step", d: `M${x + 0.5} 15V${bottom}` }));
      label("step", x + 2, 25, `${kind.step}`, {});
    } else if (kind in SIGNS) {
      if (kind !== "fault") free.sign = 0;
      label("sign", x + Math.max(0, column / 2 - 3), 39, SIGNS[kind], { class: "alarm" });
    }
    label("time", x, bottom + 13, seconds(ms), { class: "dim" });
  });
  return drawn;
}

function drawing(trace, rows, versions, broke, room) {
  const { moments } = trace;
  const names = rows.map(({ name }) => name.length > 28 ? `…${name.slice(-27)}` : name);
  const gutter = Math.max(14, ...names.map((name) => name.length)) * LETTER + 10;
  const column = Math.max(moments.length > 2000 ? 2 : 7, Math.min(28, Math.floor((room - gutter - 60) / moments.length)));
  const top = MARKS + rows.length * ROW + 14, bottom = top + PLOT, height = bottom + AXIS;
  const most = moments.reduce((most, moment) => Math.max(most, moment.available, moment.floor ?? 0), 1);
  const y = (value) => bottom - 4 - (value / most) * (PLOT - 10);
  const side = (text, at) => svg("text", { x: gutter - 6, y: at, "text-anchor": "end" }, text);
  const labels = svg("svg", { width: gutter, height, "aria-hidden": true },
    side("step", 25), side("faults", 39), names.map((name, row) => side(name, MARKS + row * ROW + 14)),
    side(`${most}`, y(most) + 4), side("available", top + PLOT / 2 + 4), side("0", y(0) + 4));
  const bars = rows.flatMap(({ spans }, row) => spans.map((span) =>
    bar(span, versions.indexOf(span.version), span.from * column, MARKS + row * ROW, (span.to - span.from) * column)));
  const cursor = svg("rect", { class: "cursor", y: 14, width: column, height: bottom - 14 });
  const picked = broke < 0 ? [] : [
    svg("rect", { class: "broke", x: broke * column, y: 14, width: column, height: bottom - 14 }),
    svg("text", { class: "alarm", x: Math.max(90, (broke + 0.5) * column + 3), y: 10, "text-anchor": "end" }, "broke here ▼"),
  ];
  const picture = svg("svg", { width: moments.length * column + 60, height, "aria-hidden": true },
    plot(moments, column, y, most), bars, marks(moments, column, bottom), cursor, picked);
  return { labels, picture, cursor, column };
}

function key(versions, leftOut) {
  const sample = (state, hue, text) =>
    html("span", {}, svg("svg", { width: 26, height: ROW, "aria-hidden": true }, bar({ state, version: "" }, hue, 0, 0, 26)), text);
  const notes = ["dashed line: the fewest that the budget allows", "! fault", "✕ crash or stop", "▶ start",
    "a column is one event: click it, or use ← →", leftOut > 0 && `${leftOut} more units are not drawn`];
  return html("p", { class: "key" },
    versions.map((version, hue) => sample("available", hue, version)),
    Object.entries(STATES).map(([state, text]) => sample(state, 0, text)),
    notes.map((note) => note && html("span", {}, note)));
}

function details(moment, at, rows) {
  const cells = (tag, texts) => html("tr", {}, texts.map((text) => html(tag, {}, text)));
  const budget = moment.floor === null ? "" : `; the budget needs ${moment.floor}`;
  const units = rows.flatMap(({ name, spans }) => spans.filter((span) => span.from <= at && at < span.to)
    .map((span) => `${name} ${span.version} ${STATES[span.state]}`));
  return [
    html("p", {}, html("b", {}, seconds(moment.ms)), ` ${moment.text}`),
    (moment.broke ?? []).map(([rule, step]) => html("p", {}, html("strong", {}, `Broke ${rule} here, in step ${step}.`))),
    moment.kind === "write" && html("p", { class: "author" }, `Written by ${moment.author ?? "an unknown author"}`),
    html("small", {}, `${moment.available} available${budget}. ${units.join("; ")}`),
    moment.diff && html("table", {}, cells("th", ["field", "before", "after"]), moment.diff.map((row) => cells("td", row))),
  ];
}

async function draw(chart) {
  const trace = await unpack(chart.dataset.trace), { moments } = trace;
  if (moments.length === 0) return;
  const broke = moments.findIndex((moment) => moment.broke?.some((found) => found.join(" ") === chart.dataset.broke));
  let chosen = broke < 0 ? moments.length - 1 : broke;
  const all = stretches(trace), rows = nearest(all, chosen);
  const versions = [...new Set(all.flatMap(({ spans }) => spans.map((span) => span.version)))];
  const { labels, picture, cursor, column } = drawing(trace, rows, versions, broke, chart.clientWidth);
  const scroller = html("div", {
    class: "scroller", tabindex: 0, role: "slider", "aria-label": "Timeline; the arrow keys move by one event",
    "aria-valuemin": 1, "aria-valuemax": moments.length,
  }, picture);
  const panel = html("div", { class: "moment" });
  const choose = (at) => {
    chosen = Math.max(0, Math.min(moments.length - 1, at));
    const x = chosen * column;
    cursor.setAttribute("x", x);
    if (x < scroller.scrollLeft || x + column > scroller.scrollLeft + scroller.clientWidth) {
      scroller.scrollLeft = x - scroller.clientWidth * 0.75;
    }
    fill(scroller, { "aria-valuenow": chosen + 1, "aria-valuetext": `${seconds(moments[chosen].ms)}: ${moments[chosen].text}` }, []);
    panel.replaceChildren();
    fill(panel, {}, details(moments[chosen], chosen, rows));
  };
  picture.addEventListener("click", (event) => choose(Math.floor((event.clientX - picture.getBoundingClientRect().left) / column)));
  scroller.addEventListener("keydown", (event) => {
    const to = { ArrowLeft: chosen - 1, ArrowRight: chosen + 1, PageUp: chosen - 10, PageDown: chosen + 10, Home: 0, End: Infinity }[event.key];
    if (to === undefined || event.altKey) return;
    event.preventDefault();
    choose(to);
  });
  const back = broke >= 0 && html("button", { type: "button" }, "Go to the breaking moment");
  if (back) back.addEventListener("click", () => choose(broke));
  fill(chart, {}, [html("div", { class: "drawing" }, labels, scroller), key(versions, all.length - rows.length), back, panel]);
  choose(chosen);
}

const drawn = new WeakSet();
function open(entry) {
  const chart = entry.querySelector(":scope > .chart");
  if (!entry.open || !chart || drawn.has(chart)) return;
  drawn.add(chart);
  draw(chart).catch((error) => chart.append(`The timeline could not be drawn: ${error}`));
}

const [find, show, count] = ["find", "show", "count"].map((id) => document.getElementById(id));
const cases = [...document.querySelectorAll(".case")];
function filter() {
  const wanted = find.value.toLowerCase();
  const isShown = ({ classList }) => show.value === "all" || classList.contains(show.value) || (show.value === "ran" && !classList.contains("aside"));
  for (const entry of cases) entry.hidden = !isShown(entry) || !entry.id.toLowerCase().includes(wanted);
  count.value = `${cases.filter((entry) => !entry.hidden).length} of ${cases.length}`;
}

function follow() {
  const entry = cases.find(({ id }) => `#${id}` === location.hash || `#${encodeURI(id)}` === location.hash);
  if (!entry) return;
  Object.assign(entry, { hidden: false, open: true }).scrollIntoView();
}

document.getElementById("tools").hidden = false;
document.getElementById("tools").addEventListener("input", filter);
document.addEventListener("toggle", (event) => open(event.target), true);
window.addEventListener("hashchange", follow);
filter();
follow();
cases.forEach(open);
