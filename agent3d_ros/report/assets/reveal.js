// Brings a row into view. It scrolls the row's list alone, never the page.
function reveal(row) {
  const list = row.closest(".scrolls"), [own, outer] = [row, list].map((each) => each.getBoundingClientRect());
  const top = outer.top + (list.querySelector("thead")?.offsetHeight ?? 0);
  if (!row.hidden && (own.top < top || own.bottom > outer.bottom)) list.scrollTop += own.top - outer.top - Math.max(outer.height - own.height, 0) / 2;
}
