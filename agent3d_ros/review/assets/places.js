// Drawing named places, zones and keep-outs on the floor plan. `task.mode` says which is being drawn.
const beginPlaces = () => begin({ kind: "places" });
const toCm = (metres) => Math.round(100 * metres) / 100;
const drawnHere = () => [...data.places, ...data.zones].filter((each) => each.storey === storey());
const isZone = (each) => "keep_out" in each;

function startDrawing(mode, name = "") {
  Object.assign(task, { corners: [], redrawn: name });
  setMode(mode);
}

// A name that is in use would replace its owner, so that is asked first.
function saveDrawn(action, points) {
  const keep_out = task.mode === "keep-out";
  type(`The ${task.mode}'s name`, task.redrawn, false, (text) => {
    const old = (action === "zone" ? data.zones : data.places).find((each) => plain(each.name) === plain(text));
    if (old && old.name !== task.redrawn && !confirm(`There is a “${old.name}” already. Replace it?`)) return;
    correct({ action, text, points, keep_out, storey: storey() });
  });
}

function chosenPanel(chosen) {
  const kind = !isZone(chosen) ? "place" : chosen.keep_out ? "keep-out" : "zone";
  const flip = () => correct({ action: "zone", text: chosen.name, points: chosen.outline.flat(), keep_out: !chosen.keep_out, storey: chosen.storey });
  return [chosen.name, isZone(chosen) ? `A ${kind} of ${chosen.area_m2.toFixed(1)} m².` : `A place at ${chosen.x}, ${chosen.y}.`, [], [
    ["R", "Draw it again", () => startDrawing(kind, chosen.name)],
    isZone(chosen) && ["K", chosen.keep_out ? "Let robots in" : "Keep robots out", flip],
    ["X", "Remove", () => correct({ action: isZone(chosen) ? "remove-zone" : "remove-place", text: chosen.name })],
    ["Esc", "Back", beginPlaces],
  ]];
}

function placesPanel() {
  if (task.mode === "place") return ["Where does the base stand?", "Drag from there in the direction that it faces.", [], []];
  if (task.mode) {
    const { corners } = task;
    return [`Draw the ${task.mode}`, "Click each corner in turn, or drag a rectangle.", [], [
      corners.length >= 3 && ["Enter", "Done", () => saveDrawn("zone", corners.flat())],
      corners.length && ["Backspace", "Take a corner back", () => { corners.pop(); render(); }],
    ]];
  }
  const chosen = drawnHere().find((each) => each.name === task.chosen);
  if (chosen) return chosenPanel(chosen);
  return ["Places and zones", drawnHere().length ? "Click one to change it." : "", drawnHere().map(({ name }) => [name, () => chooseDrawn(name)]), [
    ["A", "Add a place", () => startDrawing("place")],
    ["Z", "Draw a zone", () => startDrawing("zone")],
    ["K", "Draw a keep-out", () => startDrawing("keep-out")],
    ["Esc", "Back", () => begin(queued()[0])],
  ]];
}

function chooseDrawn(name) {
  task.chosen = name;
  render();
}

// `spots` are one for a click and two for a drag, in the map's frame.
function pointOnPlan(spots, target) {
  const [[x, y], [u, v] = []] = spots, isDrag = spots.length === 2;
  if (!task.mode) chooseDrawn(target.dataset.name);
  else if (task.mode === "place" && !isDrag) say("Drag, to give the direction in which the base faces.", true);
  else if (task.mode === "place") {
    task.corners = spots;
    render();
    saveDrawn("place", [x, y, toCm(Math.atan2(v - y, u - x))]);
  } else {
    const isRectangle = isDrag && !task.corners.length;
    task.corners = isRectangle ? [[x, y], [u, y], [u, v], [x, v]] : [...task.corners, spots.at(-1)];
    render();
    if (isRectangle) saveDrawn("zone", task.corners.flat());
  }
}

function placesSheet() {
  const svg = document.querySelector(`#room-plans [data-storey="${storey()}"]`)?.cloneNode(true);
  if (!svg) return element("p", {}, "This storey has no floor plan, since no room was found on it. agent3d edit takes coordinates.");
  for (const each of svg.querySelectorAll("[data-name]")) each.classList.toggle("selected", each.dataset.name === task.chosen);
  const corners = (task.mode ? task.corners : []).map(([x, y]) => [x, -y]), r = svg.viewBox.baseVal.width / 150;
  svg.append(drawn("polygon", { class: "drag", points: corners.join(" ") }), ...corners.map(([cx, cy]) => drawn("circle", { class: "corner", cx, cy, r })));
  const preview = ([x1, y1], [x2, y2]) => {
    const isRectangle = task.mode !== "place" && !corners.length;
    return drawn("polygon", { class: "drag", points: !task.mode ? "" : (isRectangle ? [[x1, y1], [x2, y1], [x2, y2], [x1, y2]] : [[x1, y1], [x2, y2]]).join(" ") });
  };
  onPointing(svg, preview, (places, target) => {
    if (!isBusy && byId("typing").hidden) pointOnPlan(places.map(([x, y]) => [toCm(x), toCm(-y)]), target);
  });
  return svg;
}
