"use strict";

const pollEvery = 500;

// An unfinished page fetches itself. Only its regions are replaced, so focus stays where it is.
async function follow() {
  const offline = document.getElementById("offline");
  try {
    const response = await fetch(location.href);
    const next = new DOMParser().parseFromString(await response.text(), "text/html");
    if (!next.querySelector("[data-live]")) {
      document.title = next.title;
      document.body.replaceWith(next.body);
      return;
    }
    for (const region of document.querySelectorAll("[data-region]")) {
      const fresh = next.getElementById(region.id);
      if (!region.isEqualNode(fresh)) region.replaceChildren(...fresh.childNodes);
    }
    offline.hidden = true;
  } catch {
    offline.hidden = false;
  }
  setTimeout(follow, pollEvery);
}

if (document.querySelector("[data-live]")) setTimeout(follow, pollEvery / 2);

// The button runs the plan that is shown, which edited options are not yet part of.
document.addEventListener("input", (event) => {
  const start = document.getElementById("start");
  if (start && event.target.closest("#options")) {
    start.disabled = true;
    start.textContent = "Update the plan first";
  }
});

document.addEventListener("keydown", (event) => {
  const filter = document.querySelector(".filter");
  if (!filter || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "/" && !event.target.matches("input, select")) {
    event.preventDefault();
    filter.open = true;
    filter.querySelector("select").focus();
  } else if (event.key === "Escape" && filter.open) {
    filter.open = false;
    filter.querySelector("summary").focus();
  }
});
