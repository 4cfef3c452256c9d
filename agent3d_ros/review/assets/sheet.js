// What a person points at: a photo, or the floor plan.
const CLICK_PX = 6;  // a shorter drag is a click

// Calls `done` with one place for a click, or with two for a drag, in the drawing's own units.
function onPointing(svg, preview, done) {
  const placeOf = (event) => {
    const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
    return [x, y];
  };
  let first = null, shown = null;
  svg.onpointerdown = (event) => {
    if (event.button || event.target.closest(".known text")) return;
    first = event;
    svg.setPointerCapture(event.pointerId);
  };
  svg.onpointermove = (event) => {
    shown?.remove();
    if (first) svg.append((shown = preview(placeOf(first), placeOf(event))));
  };
  svg.onpointerup = (event) => {
    const from = first;
    first = null;
    shown?.remove();
    if (!from) return;
    const isClick = Math.hypot(event.clientX - from.clientX, event.clientY - from.clientY) < CLICK_PX;
    done(isClick ? [placeOf(from)] : [placeOf(from), placeOf(event)], from.target);
  };
}

const boxBetween = ([a, b], [c, d]) => [Math.min(a, c), Math.min(b, d), Math.max(a, c), Math.max(b, d)];

// `known` are the objects that it shows, `own` the ids in question, and `marked` their boxes. `pointed` gets shares of the photo.
function photoSheet(view, { known, own, marked, outlines }, pointed) {
  const { size } = data.photos[view], svg = picture(view, []);
  const ownFirst = known.filter(({ id }) => things.has(id)).sort((a, b) => own.includes(b.id) - own.includes(a.id));
  for (const { id, box } of ownFirst) {
    const thing = things.get(id), place = inPixels(box, size);
    const tag = drawn("text", { x: place.x + 2, y: place.y + 2, style: `font-size: ${size[0] / 55}px` }, thing.guess && !thing.name ? `${thing.guess}?` : thing.title);
    tag.onclick = () => chooseThing(id);
    svg.append(drawn("g", { class: `known ${own.includes(id) ? "own" : thing.confirmed ? "confirmed" : ""}` }, drawn("rect", place), tag));
  }
  svg.append(...marked.map((box, i) => box ? drawn("rect", { class: i ? "mark second" : "mark", ...inPixels(box, size) }) : ""));
  const path = outlines.map((outline) => `M${outline.map(([x, y]) => `${x * size[0]},${y * size[1]}`).join("L")}Z`).join("");
  if (path) svg.append(drawn("path", { class: "mask", d: path }));
  const inShares = (place) => place.map((value, i) => Math.min(1, Math.max(0, value / size[i])));
  onPointing(svg, (a, b) => drawn("rect", { class: "drag", ...inPixels(boxBetween(a, b), [1, 1]) }), (places) => {
    const [a, b] = places.map(inShares);
    if (b || places[0].every((value, i) => value >= 0 && value <= size[i])) pointed(b ? boxBetween(a, b) : a);
  });
  return svg;
}

// `cut` gets a line's ends in the map's frame.
function planSheet(room, cut) {
  const svg = document.querySelector(`#room-plans [data-storey="${room.storey}"]`).cloneNode(true);
  const xs = room.outline.map(([x]) => x), ys = room.outline.map(([, y]) => -y), margin = 2.5;
  const [left, top] = [Math.min(...xs) - margin, Math.min(...ys) - margin], side = [Math.max(...xs) + margin - left, Math.max(...ys) + margin - top];
  svg.setAttribute("viewBox", [left, top, ...side].join(" "));
  svg.querySelectorAll("text").forEach((text) => text.setAttribute("font-size", Math.max(...side) / 35));
  svg.querySelector(`[data-room="${room.id}"]`).classList.add("selected");
  onPointing(svg, ([x1, y1], [x2, y2]) => drawn("line", { class: "drag", x1, y1, x2, y2 }), (places, target) => {
    if (places.length === 2) cut(places.flatMap(([x, y]) => [x, -y]));
    else if (target.dataset.room && Number(target.dataset.room) !== room.id) chooseRoom(Number(target.dataset.room));
  });
  return svg;
}
