// Photos, with things marked in them. A click enlarges one.
function drawn(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

function inPixels(box, [width, height]) {
  return { x: box[0] * width, y: box[1] * height, width: (box[2] - box[0]) * width, height: (box[3] - box[1]) * height };
}

function picture(view, boxes, part) {
  const { url, size } = data.photos[view], marks = boxes.map((box) => drawn("rect", { class: "mark", ...inPixels(box, size) }));
  const attributes = { class: "photo", viewBox: (part ?? [0, 0, ...size]).join(" "), role: "img", "aria-label": `View ${view}` };
  return drawn("svg", attributes, drawn("image", { href: url, width: size[0], height: size[1] }), ...marks);
}

function regionsOf(view) {
  const regions = JSON.parse(data.photos[view].regions);
  const outlines = regions.map((region) => {
    const color = `rgb(${data.palette[region.label < data.labels.length ? region.label : NONE]})`;
    const polygons = region.outlines.map((outline) => drawn("polygon", { points: outline.join(" ") }));
    return drawn("g", { class: "region", fill: color, stroke: color }, drawn("title", {}, data.labels[region.label] ?? "?"), ...polygons);
  });
  return [...outlines, ...regions.map(({ center, label }) => drawn("text", { x: center[0], y: center[1] }, data.labels[label] ?? "?"))];
}

// A region whose text is left out still shows it under the mouse.
function removeOverlapping(texts) {
  const kept = [];
  for (const text of texts) {
    const a = text.getBoundingClientRect();
    if (kept.some((b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom)) text.remove();
    else kept.push(a);
  }
}

function enlarge(view, boxes, caption) {
  byId("outlines").onchange = () => {
    const large = picture(view, boxes);
    if (byId("outlines").checked) large.append(...regionsOf(view));
    byId("large").replaceChildren(large);
    removeOverlapping(large.querySelectorAll("text"));
  };
  byId("caption").textContent = caption;
  byId("enlarged").dataset.view = view;
  byId("enlarged").showModal();
  byId("outlines").onchange();
}

function figure(view, boxes = [], caption = `view ${view}`, part = null) {
  const visit = data.visits[view];
  const words = element("figcaption", {}, caption, element("div", {}, part ? visit.split(",")[0] : visit));
  const made = element("figure", { tabIndex: 0 }, picture(view, boxes, part), words);
  onChoice(made, () => enlarge(view, boxes, visit ? `${caption} · ${visit}` : caption));
  return made;
}

// A square around the crop's box.
function closeUp({ view, box }, caption) {
  const { size } = data.photos[view], { x, y, width, height } = inPixels(box, size);
  const side = Math.min(Math.max(1.3 * width, 1.3 * height, 48), ...size);
  const corner = [x + width / 2, y + height / 2].map((middle, i) => Math.min(Math.max(middle - side / 2, 0), size[i] - side));
  return figure(view, [box], caption, [...corner, side, side]);
}

const heldCrops = (thing) => thing.crops.filter((crop) => crop.view in data.photos);

function onChoice(target, act) {
  target.onclick = act;
  target.onkeydown = (event) => {
    if (event.key !== "Enter" || event.target !== target) return;
    event.preventDefault();  // or the key would go on to press what now has the focus
    act();
  };
}

byId("shut").onclick = () => byId("enlarged").close();
byId("enlarged").onclick = ({ target }) => { if (target === byId("enlarged")) target.close(); };
byId("gallery").append(...Object.keys(data.photos).map((view) => Object.assign(figure(view), { id: `view-${view}` })));
