// @ts-check
// Every page works without this. It adds live figures, suggestions, copy buttons and guards on forms.
"use strict";

const refreshMs = 2000;

/**
 * Replaces a region with its counterpart from a fresh copy of the page. The keyboard's focus and
 * the scroll positions stay where they were.
 * @param {HTMLElement} region
 * @param {HTMLElement} state
 * @returns {Promise<void>}
 */
async function refresh(region, state) {
  try {
    if (!document.hidden) {
      const response = await fetch(location.href, { signal: AbortSignal.timeout(5 * refreshMs) });
      const fresh = new DOMParser().parseFromString(await response.text(), "text/html").getElementById(region.id);
      if (fresh) replaceContent(region, fresh);
      state.textContent = fresh ? "Live" : "Not updating: reload the page";
    }
  } catch {
    state.textContent = "Not updating: the server cannot be reached";
  }
  setTimeout(refresh, refreshMs, region, state);
}

/**
 * @param {HTMLElement} region
 * @param {HTMLElement} fresh
 * @returns {void}
 */
function replaceContent(region, fresh) {
  const href = region.contains(document.activeElement) && document.activeElement?.getAttribute("href");
  const tables = [...region.querySelectorAll(".scroll")].map((table) => ({ left: table.scrollLeft, focused: table === document.activeElement }));
  region.replaceChildren(...fresh.childNodes);
  [.../** @type {NodeListOf<HTMLElement>} */ (region.querySelectorAll(".scroll"))].forEach((table, n) => {
    table.scrollLeft = tables[n]?.left ?? 0;
    if (tables[n]?.focused) table.focus({ preventScroll: true });
  });
  [...region.querySelectorAll("a")].find((link) => link.getAttribute("href") === href)?.focus({ preventScroll: true });
}

/** @type {Map<string, Promise<Record<string, string[]>>>} The server's suggestions, by the field that they are about. */
const suggestions = new Map();

/**
 * Gives an input the list that its data-suggests names. A bare "values" are those of the field
 * that is named in the same row.
 * @param {HTMLInputElement} input
 * @param {string} address
 * @returns {Promise<void>}
 */
async function suggest(input, address) {
  const [list, named] = (input.dataset.suggests ?? "").split(":");
  const field = list === "values" ? (named ?? input.closest(".row")?.querySelector("input")?.value.trim() ?? "") : "";
  if (list === "values" && !field) return;
  const url = new URL(address, location.href);
  url.searchParams.set("field", field);
  if (!suggestions.has(field)) suggestions.set(field, fetch(url).then((response) => response.json()).catch(() => ({})));
  const id = `suggestions-${list}-${[...suggestions.keys()].indexOf(field)}`;
  const options = (await suggestions.get(field))?.[list] ?? [];
  if (!document.getElementById(id)) {
    const datalist = Object.assign(document.createElement("datalist"), { id });
    datalist.append(...options.map((value) => new Option("", value)));
    document.body.append(datalist);
  }
  input.setAttribute("list", id);
}

/**
 * Makes a button add a blank copy of the element before it.
 * @param {HTMLElement} button
 * @returns {void}
 */
function enableAdding(button) {
  button.hidden = false;
  button.addEventListener("click", () => {
    const copy = /** @type {HTMLElement} */ (button.previousElementSibling?.cloneNode(true));
    copy.querySelectorAll("input").forEach((input) => (input.value = ""));
    button.before(copy);
    copy.querySelector("input")?.focus();
  });
}

/**
 * @param {Element} block
 * @returns {void}
 */
function addCopyButton(block) {
  const button = document.createElement("button");
  button.type = "button";
  button.className = "copy";
  button.textContent = "Copy";
  button.addEventListener("click", async () => {
    await navigator.clipboard.writeText(block.textContent ?? "");
    button.textContent = "Copied";
  });
  block.before(button);
}

const live = document.getElementById("live");
const liveState = document.getElementById("live-state");
if (live && liveState) setTimeout(refresh, refreshMs, live, liveState);

if (navigator.clipboard) document.querySelectorAll("[data-copy]").forEach(addCopyButton);

const chosen = document.querySelector(".waterfall [aria-current]");
if (chosen instanceof HTMLElement && chosen.parentElement) {
  chosen.parentElement.scrollTop = chosen.offsetTop - chosen.parentElement.clientHeight / 2;
}

document.querySelector("#span .text mark, #span pre mark")?.closest("details")?.setAttribute("open", "");
for (const text of document.querySelectorAll("#span :is(.text, pre):has(mark)")) {
  text.scrollTop = (text.querySelector("mark")?.offsetTop ?? 0) - text.clientHeight / 2;
}

document.querySelector(".tabs [aria-current]")?.scrollIntoView({ block: "nearest", inline: "center" });

/** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll("[data-add]")).forEach(enableAdding);

document.addEventListener("focusin", ({ target }) => {
  const address = document.querySelector("main")?.dataset.suggestions;
  if (address && target instanceof HTMLInputElement && target.dataset.suggests) suggest(target, address);
});

document.addEventListener("change", ({ target }) => {
  if (!(target instanceof HTMLSelectElement) || target.name !== "period") return;
  // Dates would take the place of the period that was just chosen.
  for (const input of target.form?.querySelectorAll("input") ?? []) if (input.name.startsWith("date_")) input.value = "";
});

document.addEventListener("click", ({ target }) => {
  if (!(target instanceof Element)) return;
  if (target.matches("a[href='#edit']")) document.getElementById("edit")?.closest("details")?.setAttribute("open", "");
  if (!target.closest("a") && getSelection()?.isCollapsed) target.closest("table.linked tbody tr")?.querySelector("a")?.click();
});

/** How long a form that was sent ignores its buttons. The second click of a double click falls within it. */
const resendMs = 3000;
/** @type {WeakMap<HTMLFormElement, number>} */
const sentAt = new WeakMap();

document.addEventListener("submit", (/** @type {SubmitEvent} */ event) => {
  const form = event.target;
  if (!(form instanceof HTMLFormElement) || form.getAttribute("method") !== "post") return;
  const { confirm: question, confirmField } = form.dataset;
  const fields = new FormData(form);
  const asks = question && (!confirmField || fields.get(confirmField) !== fields.get(`shown.${confirmField}`));
  if (Date.now() - (sentAt.get(form) ?? 0) < resendMs || (asks && !confirm(question))) {
    event.preventDefault();
    return;
  }
  sentAt.set(form, Date.now());
});

document.addEventListener("keydown", (/** @type {KeyboardEvent} */ event) => {
  const search = document.querySelector("[data-shortcut='/']");
  if (event.key === "/" && search instanceof HTMLElement && !document.activeElement?.matches("input, textarea, select")) {
    event.preventDefault();
    search.focus();
  }
});
