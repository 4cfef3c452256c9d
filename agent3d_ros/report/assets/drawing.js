// The 3D view. Points are drawn in software, so it works where WebGL is off or has no GPU.
const NONE = data.palette.length - 1, PAPER = 0xff2a211b, CLIP_M = 0.2;
const context = canvas.getContext("2d");
const tagOf = (thing) => element("button", { onclick: () => chooseThing(thing.id) }, thing.title);
const tags = new Map(data.objects.map((thing) => [thing.id, tagOf(thing)]));
let colors, isChosen, pointAt = new Int32Array(0), isWaiting = false;

function recolor() {
  const mode = byId("coloring").value;
  colors = new Uint32Array(label.length);
  isChosen = new Uint8Array(label.length);
  for (let i = 0; i < label.length; i++) {
    isChosen[i] = state.ids.has(instance[i]);
    const own = photo.subarray(3 * i, 3 * i + 3), index = mode === "label" ? label[i] : instance[i] % NONE;
    const rgb = mode === "photo" ? own : data.palette[index < 0 ? NONE : index % NONE];
    const light = mode === "photo" ? 1 : 0.6 + (own[0] + own[1] + own[2]) / 1700;
    const gain = light * (state.ids.size && !isChosen[i] ? 0.5 : 1);
    colors[i] = (255 << 24) | (Math.min(255, rgb[2] * gain) << 16) | (Math.min(255, rgb[1] * gain) << 8) | Math.min(255, rgb[0] * gain);
  }
  redraw();
}

// For one chosen thing: says whether a projected point stands between it and the eye, or around the eye.
function obstruction(project) {
  if (state.ids.size !== 1) return () => false;
  const [thing] = chosenThings(), { center, radius } = sphereAround(cornersOf(thing).flat()), depth = project(...center)[2];
  const foot = thing.center[2] - thing.size[2] / 2 + 0.1;
  return (at, z) => z > foot && at[2] < depth - radius - 0.1;
}

function drawPoints(project, cut) {
  const { width, height } = canvas, image = context.createImageData(width, height), at = [0, 0, 0];
  const pixels = new Uint32Array(image.data.buffer).fill(PAPER), depth = new Float32Array(width * height).fill(1e6);
  const bottom = storey() ? floor() - 0.15 : -Infinity, spread = 1.25 * data.size * focalLength(), isInTheWay = obstruction(project);
  pointAt = new Int32Array(width * height).fill(-1);
  for (let i = 0; i < label.length; i++) {
    const z = points[3 * i + 2];
    if (!isChosen[i] && (z > cut || z < bottom || seen[i] > state.now)) continue;
    project(points[3 * i], points[3 * i + 1], z, at);
    if (at[2] < CLIP_M || (!isChosen[i] && isInTheWay(at, z))) continue;
    const side = Math.ceil(spread / at[2]), left = Math.round(at[0] - side / 2), top = Math.round(at[1] - side / 2);
    const order = isChosen[i] ? at[2] - 1000 : at[2];  // what is chosen shows through all else
    for (let y = Math.max(top, 0); y < Math.min(top + side, height); y++) {
      for (let p = y * width + Math.max(left, 0), end = y * width + Math.min(left + side, width); p < end; p++) {
        if (order < depth[p]) { depth[p] = order; pixels[p] = colors[i]; pointAt[p] = i; }
      }
    }
  }
  // Darken what lies just behind an edge: bare points have no other shading.
  for (let p = 2 * width; p < depth.length - 2 * width; p++) {
    const nearest = Math.min(depth[p - 2], depth[p + 2], depth[p - 2 * width], depth[p + 2 * width]);
    if (pointAt[p] >= 0 && depth[p] - nearest > 4 * data.size) for (let c = 0; c < 3; c++) image.data[4 * p + c] *= 0.55;
  }
  context.putImageData(image, 0, 0);
}

function stroke(ends, color, width = 1.5) {
  Object.assign(context, { strokeStyle: color, lineWidth: width });
  context.beginPath();
  ends.forEach(([x, y, depth = 1], i) => (depth > CLIP_M && (ends[i - 1]?.[2] ?? 1) > CLIP_M ? context.lineTo(x, y) : context.moveTo(x, y)));
  context.stroke();
}

const drawLine = (project, corners, color, width) => stroke(corners.map((corner) => project(...corner)), color, width);
const closed = (corners) => [...corners, corners[0]];

function drawBox(project, thing) {
  const corners = cornersOf(thing), count = thing.footprint.length;
  for (const level of [corners.slice(0, count), corners.slice(count)]) drawLine(project, closed(level), "#ffe14d");
  for (let i = 0; i < count; i++) drawLine(project, [corners[i], corners[i + count]], "#ffe14d");
}

// `pose` is the three rows of a camera's transform.
function drawCamera(project, pose, color, width) {
  const place = ([x, y, z]) => pose.map((row) => row[3] + 0.3 * (row[0] * x + row[1] * y + row[2] * z));
  const eye = [0, 0, 0], [a, b, c, d] = [[-0.8, -0.6, 1], [0.8, -0.6, 1], [0.8, 0.6, 1], [-0.8, 0.6, 1]];
  drawLine(project, [a, b, c, d, a, eye, b, c, eye, d].map(place), color, width);
}

function drawChange(project, { before, after }) {
  if (before && after) drawLine(project, [before, after], "#fff", 2);
  for (const [place, color] of [[before, "#ff5d5d"], [after, "#5dff8f"]].filter(([place]) => place)) {
    const ring = Array.from({ length: 25 }, (_, i) => [place[0] + 0.3 * Math.cos(i * Math.PI / 12), place[1] + 0.3 * Math.sin(i * Math.PI / 12), place[2]]);
    drawLine(project, ring, color, 3);
  }
}

function drawAxes() {
  const { right, up } = axes(), origin = [46, canvas.height - 46];
  Object.assign(context, { font: "bold 13px system-ui, sans-serif", textAlign: "center", textBaseline: "middle", fillStyle: "#1b212acc" });
  context.fillRect(origin[0] - 46, origin[1] - 46, 92, 92);
  ["#ff6b6b", "#6bdc7a", "#6bb0ff"].forEach((color, i) => {
    const along = (pixels) => [origin[0] + pixels * right[i], origin[1] - pixels * up[i]];
    stroke([origin, along(28)], color, 2);
    context.fillStyle = color;
    context.fillText("xyz"[i], ...along(37));
  });
}

function showScale() {
  const pixelsPerMetre = focalLength() / camera.distance;
  const metres = [100, 50, 20, 10, 5, 2, 1, 0.5, 0.2, 0.1].find((each) => each * pixelsPerMetre <= 140) ?? 0.05;
  byId("scale").textContent = `${metres} m`;
  byId("scale").style.width = `${metres * pixelsPerMetre}px`;
}

// The largest things come first. A tag that would touch another, or the view's edge, is left out.
function showTags(project, named) {
  const taken = [], shown = [], volume = (thing) => thing.size[0] * thing.size[1] * thing.size[2];
  context.font = "12px system-ui, sans-serif";
  for (const thing of named.sort((a, b) => volume(b) - volume(a))) {
    const [x, top, depth] = project(thing.center[0], thing.center[1], thing.center[2] + thing.size[2] / 2), y = top - 10;
    const half = context.measureText(thing.title).width / 2 + 4, tag = tags.get(thing.id);
    const isInside = depth > CLIP_M && x > half && x < canvas.width - half && y > 44 && y < canvas.height - 40;
    if (!isInside || taken.some(([a, b, other]) => Math.abs(a - x) < half + other && Math.abs(b - y) < 18)) continue;
    taken.push([x, y, half]);
    Object.assign(tag.style, { left: `${x}px`, top: `${y}px` });
    tag.dataset.id = thing.id;
    tag.classList.toggle("selected", state.ids.has(thing.id));
    shown.push(tag);
  }
  // A tag that stays is not put in again, which would lose a click that is under way.
  for (const tag of [...byId("tags").children].filter((each) => !shown.includes(each))) tag.remove();
  byId("tags").append(...shown.filter((tag) => !tag.isConnected));
}

function draw() {
  isWaiting = false;
  [canvas.width, canvas.height] = [canvas.clientWidth || 1, canvas.clientHeight || 1];
  const project = projector(), slider = byId("cut"), room = rooms.get(state.room);
  const cut = slider.value === slider.max ? Infinity : floor() + Number(slider.value);
  drawPoints(project, cut);
  const driven = data.trajectory.filter((row) => row[0] <= state.now);
  drawLine(project, driven.map((row) => row.slice(1, 4)), "#fff9");
  if (byId("cameras").checked) data.cameras.forEach((pose) => drawCamera(project, pose, "#7fd4ff"));
  if (state.now < Infinity && driven.length) drawCamera(project, poseOf(driven.at(-1)), "#ff4fd8", 3);
  if (room) drawLine(project, closed(room.outline.map((xy) => [...xy, room.floor_z])), "#ffe14d", 2);
  for (const each of [...data.zones, ...data.places].filter((each) => each.storey === storey())) {
    drawLine(project, closed(each.outline.map((xy) => [...xy, each.floor_z])), each.keep_out ? "#ff4040" : "#b794ff", 2.5);
  }
  if (state.change) drawChange(project, state.change);
  chosenThings().forEach((thing) => drawBox(project, thing));
  drawAxes();
  showScale();
  const visible = data.objects.filter((thing) => thing.storey === storey() && thing.center[2] < cut && thing.seen <= state.now);
  showTags(project, !byId("names").checked ? [] : state.ids.size ? chosenThings() : visible.filter((thing) => !room || thing.room === room.id));
}

function redraw() {
  if (!isWaiting) requestAnimationFrame(draw);
  isWaiting = true;
}
