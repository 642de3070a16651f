// The parts that views are made of. A string always becomes text, never markup.
import { address } from "./requests.js";

export function el(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.flat(2).filter((child) => child || child === 0));
  return element;
}

export const box = (className, ...children) => el("div", { className }, ...children);
export const link = (text, path, parameters) => el("a", { href: address(path, parameters) }, text);
export const badge = (text, tone = "") => el("span", { className: `badge ${tone}` }, text);
export const notice = (text, tone) => el("p", { className: `notice ${tone}` }, text);
export const quiet = (...text) => el("p", { className: "quiet" }, ...text);
export const heading = (title, ...rest) => box("heading", el("h1", {}, title), ...rest);
export const toneOf = (severity) => (["critical", "major"].includes(severity) ? "bad" : "warn");

export const card = (title, ...children) =>
  el("section", { className: "card" }, title && el("h2", {}, title), ...children);

export const tile = (label, value, note, tone = "") =>
  box(`card tile ${tone}`, box("label", label), box("value", value), note && box("quiet", note));

// A column is [title, the cell for a row, its class].
export function table(columns, rows, ifEmpty) {
  if (!rows.length) return quiet(ifEmpty);
  const line = (tag, content) =>
    el("tr", {}, columns.map((column) => el(tag, { className: column[2] ?? "" }, content(column))));
  return box("scroll", el("table", {},
    el("thead", {}, line("th", ([title]) => title)),
    el("tbody", {}, rows.map((row) => line("td", ([, cell]) => cell(row))))));
}

// Choosing goes to the same view with one parameter changed.
export function select(label, name, choices, given) {
  const onchange = ({ target }) =>
    location.assign(address(location.pathname, { ...given, [name]: target.value }));
  const values = given[name] && !choices.includes(given[name]) ? [...choices, given[name]] : choices;
  const options = values.map((value) =>
    el("option", { value, selected: value === (given[name] ?? "") }, value || "all"));
  return el("label", {}, label, el("select", { name, onchange }, options));
}

export function ranges(choices, given) {
  const current = given.from || given.to ? null : (given.range ?? "24h");
  return box("segments", choices.map((range) => {
    const choice = link(range, location.pathname, { ...given, range, from: null, to: null });
    if (range === current) choice.setAttribute("aria-current", "true");
    return choice;
  }));
}

// A range such as 24h moves on with the data. This link does not.
export const pinned = (given, { from, to }) =>
  link("Link to this exact range", location.pathname, { ...given, range: null, from, to });
