// Picks the view from the address, and keeps it fresh.
import { chart } from "./chart.js";
import { el } from "./dom.js";
import { files } from "./files.js";
import { flow } from "./flow.js";
import { setZone, when } from "./format.js";
import { ask, signIn } from "./requests.js";
import { search } from "./search.js";
import { top } from "./top.js";
import { violations } from "./violations.js";

// A view takes the address's parameters and the home's particulars, and gives its elements.
const VIEWS = {
  "": { title: "Flow", draw: flow, seconds: 5 },
  violations: { title: "Violations", draw: violations, seconds: 15 },
  top: { title: "Top-N", draw: top, seconds: 60 },
  search: { title: "Search", draw: search, seconds: 60 },
  chart: { title: "Chart", draw: chart, seconds: 30 },
  files: { title: "Set aside", draw: files, seconds: 15 },
};

const view = VIEWS[location.pathname.split("/").pop()];
const given = Object.fromEntries([...new URLSearchParams(location.search)].filter(([, v]) => v));
const [main, footer, error] = ["main", "footer", "#error"].map((s) => document.querySelector(s));

function report(message) {
  error.textContent = message;
  error.hidden = !message;
}

// A refresh waits while someone chooses, points or selects, but not for a mouse left lying there.
let touched = 0;
for (const type of ["pointermove", "pointerdown", "keydown"]) {
  addEventListener(type, () => (touched = Date.now()));
}
const inUse = () =>
  Date.now() - touched < 60_000 &&
  (main.querySelector("select:focus, .u-over:hover") || !getSelection().isCollapsed);

async function refresh(isFirst) {
  try {
    if (isFirst || !(document.hidden || inUse())) {
      const about = await ask("about");
      setZone(about.timezone);
      const parts = await view.draw(given, about);
      if (isFirst || !inUse()) main.replaceChildren(...parts.flat().filter(Boolean));
      document.title = `${given.resource ?? given.group ?? view.title} · ${about.name}`;
      footer.textContent = `${about.name} · times in ${about.timezone} · updated ${when(Date.now(), true)}`;
      main.classList.remove("stale");
      report("");
    }
  } catch (failure) {
    if (failure.status === 401) return askForToken();
    main.classList.add("stale");
    report(failure.message);
  } finally {
    main.removeAttribute("aria-busy");
  }
  setTimeout(refresh, view.seconds * 1000);
}

function askForToken() {
  const field = el("input", { type: "password", autocomplete: "current-password", required: true });
  const onsubmit = (event) => {
    event.preventDefault();
    signIn(field.value.trim()).then(() => refresh(true), (failure) => report(failure.message));
  };
  main.classList.remove("stale");
  main.replaceChildren(
    el("form", { className: "card sign-in", onsubmit },
      el("input", { autocomplete: "username", value: "channel", hidden: true }), // for password managers
      el("h1", {}, "Sign in"), el("label", {}, "Token", field), el("button", {}, "Sign in")),
  );
  field.focus();
}

for (const link of document.querySelectorAll("nav a")) {
  if (link.pathname === location.pathname) link.setAttribute("aria-current", "page");
}
document.querySelector("header input").value = given.q ?? "";
refresh(true);
