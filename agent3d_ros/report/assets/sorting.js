// A click on a heading sorts the list of objects by it, and a second click turns the order round.
const SORT_KEYS = {
  object: (thing) => thing.title.toLowerCase(),
  size: (thing) => thing.size[0] * thing.size[1] * thing.size[2],
  confidence: (thing) => thing.confidence,
};

function sortObjects() {
  const heading = document.querySelector("#objects [aria-sort]");
  const key = SORT_KEYS[heading.dataset.sort], sign = heading.getAttribute("aria-sort") === "ascending" ? 1 : -1;
  const sorted = [...data.objects].sort((a, b) => sign * ((key(a) > key(b)) - (key(a) < key(b))) || a.id - b.id);
  document.querySelector("#objects tbody").append(...sorted.map((thing) => rowOf.get(thing.id)));
}

for (const heading of document.querySelectorAll("#objects [data-sort]")) {
  heading.querySelector("button").onclick = () => {
    const order = heading.getAttribute("aria-sort") === "ascending" ? "descending" : "ascending";
    document.querySelector("#objects [aria-sort]").removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", order);
    sortObjects();
  };
}
sortObjects();
