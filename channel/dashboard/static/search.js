// Resources and groups by name.
import { card, el, heading, link, quiet } from "./dom.js";
import { whole } from "./format.js";
import { ask } from "./requests.js";

export async function search({ q }) {
  const { resources, groups } = await ask("search", { q, count: 200 });
  const listing = (title, kind, { total, names }) =>
    card(`${title} (${whole(total)})`,
      el("ul", { className: "names" }, names.map((name) => el("li", {}, link(name, "chart", { [kind]: name })))),
      !total && quiet("None found."),
      total > names.length && quiet(`These are the first ${names.length}. Type more of the name.`));
  return [
    heading("Search", quiet(q ? `Names that contain “${q}”` : "Every group and resource")),
    listing("Groups", "group", groups),
    listing("Resources", "resource", resources),
  ];
}
