// Refused files and rejected rows, with the reasons.
import { badge, box, card, el, heading, link, quiet, table } from "./dom.js";
import { when, whole } from "./format.js";
import { ask, pick } from "./requests.js";

export async function files(given) {
  const found = await ask("files", pick(given, "count"));
  return [
    heading("Set aside", quiet("What is in staging/failed, newest first")),
    found.total ? found.files.map(file) : card(null, quiet("Nothing has been set aside.")),
    found.total > found.files.length &&
      quiet(`These are ${whole(found.files.length)} of ${whole(found.total)}. `,
        given.count !== "1000" && link("Show more", "files", { count: 1000 })),
  ];
}

function file({ name, refused, reason, rows, more, time }) {
  const columns = [
    ["Line", (r) => r.line, "time"], ["Text", (r) => el("code", {}, r.text)], ["Reason", (r) => r.reason],
  ];
  return card(null,
    box("heading", el("h2", {}, name),
      refused ? badge("refused", "bad") : badge("rows set aside", "warn"), quiet(when(time))),
    refused ? el("pre", {}, reason) : table(columns, rows, "No rows are listed."),
    more && quiet(`The rest are in ${name}.rejects.csv.`));
}
