// @ts-check
// Every page works without this. It adds live figures, copy buttons and a shortcut.
"use strict";

const refreshMs = 2000;

/**
 * Replaces a region with its counterpart from a fresh copy of the page, unless the
 * keyboard is in it.
 * @param {HTMLElement} region
 * @param {HTMLElement} state
 * @returns {Promise<void>}
 */
async function refresh(region, state) {
  try {
    if (!document.hidden && !region.contains(document.activeElement)) {
      const response = await fetch(location.href);
      const fresh = new DOMParser().parseFromString(await response.text(), "text/html").getElementById(region.id);
      if (fresh) region.replaceChildren(...fresh.childNodes);
      state.textContent = fresh ? "Live" : "Not updating: reload the page";
    }
  } catch {
    state.textContent = "Not updating: the server cannot be reached";
  }
  setTimeout(refresh, refreshMs, region, state);
}

/**
 * @param {Element} block
 * @returns {void}
 */
function addCopyButton(block) {
  const button = document.createElement("button");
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

document.addEventListener("submit", (/** @type {SubmitEvent} */ event) => {
  if (!(event.target instanceof HTMLFormElement)) return;
  const { confirm: question, confirmField } = event.target.dataset;
  const fields = new FormData(event.target);
  const asks = question && (!confirmField || fields.get(confirmField) !== fields.get(`shown.${confirmField}`));
  if (asks && !confirm(question)) event.preventDefault();
});

document.addEventListener("keydown", (/** @type {KeyboardEvent} */ event) => {
  const search = document.querySelector("[data-shortcut='/']");
  if (event.key === "/" && search instanceof HTMLElement && !document.activeElement?.matches("input, textarea, select")) {
    event.preventDefault();
    search.focus();
  }
});
