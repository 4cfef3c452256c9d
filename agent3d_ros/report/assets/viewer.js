// The 3D view. Points are drawn in software, so it works where WebGL is off or has no GPU.
"use strict";
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const unpack = (text, Type) => new Type(Uint8Array.from(atob(text), (c) => c.charCodeAt(0)).buffer);
const points = unpack(data.points, Float32Array), photo = unpack(data.photo, Uint8Array);
const label = unpack(data.label, Int16Array), instance = unpack(data.instance, Int32Array);
const seen = unpack(data.seen, Float32Array), duration = Math.max(0, ...data.trajectory.map((row) => row[0]));
const canvas = byId("scene"), context = canvas.getContext("2d");
const rows = [...document.querySelectorAll("#objects tbody tr")];
const NONE = data.palette.length - 1, PAPER = 0xff2a211b;

const low = [Infinity, Infinity, Infinity], high = [-Infinity, -Infinity, -Infinity];
points.forEach((value, i) => {
  low[i % 3] = Math.min(low[i % 3], value);
  high[i % 3] = Math.max(high[i % 3], value);
});
const storey = () => Number(byId("storey").value), floor = () => data.floors[storey()];
const camera = {
  yaw: -0.35, pitch: 1.0,
  target: [(low[0] + high[0]) / 2, (low[1] + high[1]) / 2, floor() + 0.3],
  distance: 1.3 * Math.hypot(high[0] - low[0], high[1] - low[1]) + 1,
};
let selected = -1, pointAt = new Int32Array(0), colors = new Uint32Array(0), waiting = false;

function recolor() {
  const mode = byId("coloring").value;
  colors = Uint32Array.from(label, (_, i) => {
    const own = photo.subarray(3 * i, 3 * i + 3), light = 0.6 + (own[0] + own[1] + own[2]) / 1700;
    const index = mode === "label" ? label[i] : instance[i] % NONE;
    const rgb = mode === "photo" ? own : data.palette[index < 0 ? NONE : index].map((value) => value * light);
    const dim = selected >= 0 && instance[i] !== selected ? 0.45 : 1;
    const [r, g, b] = Array.from(rgb, (value) => Math.min(255, value * dim));
    return (255 << 24) | (b << 16) | (g << 8) | r;
  });
  redraw();
}

function axes() {
  const c = Math.cos(camera.yaw), s = Math.sin(camera.yaw), cp = Math.cos(camera.pitch), sp = Math.sin(camera.pitch);
  return { right: [c, s, 0], up: [-s * sp, c * sp, cp], ahead: [-s * cp, c * cp, -sp] };
}

// Returns a function that writes a point's column, row and depth into `out`.
function projector(focal) {
  const { right, up, ahead } = axes(), [tx, ty, tz] = camera.target, { width, height } = canvas;
  return (x, y, z, out = []) => {
    x -= tx; y -= ty; z -= tz;
    out[2] = camera.distance + x * ahead[0] + y * ahead[1] + z * ahead[2];
    out[0] = width / 2 + focal * (x * right[0] + y * right[1]) / out[2];
    out[1] = height / 2 - focal * (x * up[0] + y * up[1] + z * up[2]) / out[2];
    return out;
  };
}

function drawPoints(project, focal, cut, now) {
  const { width, height } = canvas, image = context.createImageData(width, height);
  const pixels = new Uint32Array(image.data.buffer).fill(PAPER), depth = new Float32Array(width * height).fill(1e6), at = [0, 0, 0];
  pointAt = new Int32Array(width * height).fill(-1);
  const bottom = storey() ? floor() - 0.15 : -Infinity;
  for (let i = 0; i < label.length; i++) {
    if (points[3 * i + 2] > cut || points[3 * i + 2] < bottom || seen[i] > now) continue;
    project(points[3 * i], points[3 * i + 1], points[3 * i + 2], at);
    if (at[2] < 0.3) continue;
    const side = Math.ceil(1.25 * data.size * focal / at[2]), left = Math.round(at[0] - side / 2), top = Math.round(at[1] - side / 2);
    for (let y = Math.max(top, 0); y < Math.min(top + side, height); y++) {
      for (let p = y * width + Math.max(left, 0), end = y * width + Math.min(left + side, width); p < end; p++) {
        if (at[2] < depth[p]) { depth[p] = at[2]; pixels[p] = colors[i]; pointAt[p] = i; }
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

function drawLine(project, corners, color) {
  const ends = corners.map((corner) => project(...corner)).filter((end) => end[2] > 0.3);
  context.strokeStyle = color;
  context.lineWidth = 1.5;
  context.beginPath();
  ends.forEach(([x, y]) => context.lineTo(x, y));
  context.stroke();
}

function drawBox(project, thing) {
  const levels = [-0.5, 0.5].map((side) => thing.center[2] + side * thing.size[2]);
  for (const z of levels) drawLine(project, [...thing.footprint, thing.footprint[0]].map((xy) => [...xy, z]), "#fff");
  for (const xy of thing.footprint) drawLine(project, levels.map((z) => [...xy, z]), "#fff");
}

function drawNames(project, things) {
  const taken = [];
  context.font = "12px system-ui, sans-serif";
  for (const thing of things) {
    const [x, y, depth] = project(...thing.center), half = context.measureText(thing.label).width / 2 + 3;
    if (depth < 0.3 || taken.some(([a, b, other]) => Math.abs(a - x) < half + other && Math.abs(b - y) < 17)) continue;
    taken.push([x, y, half]);
    context.fillStyle = "#000b";
    context.fillRect(x - half, y - 8, 2 * half, 16);
    context.fillStyle = "#fff";
    context.fillText(thing.label, x - half + 3, y + 4);
  }
}

function draw() {
  waiting = false;
  [canvas.width, canvas.height] = [canvas.clientWidth, canvas.clientHeight];
  const focal = 1.5 * Math.min(canvas.width, canvas.height), project = projector(focal), slider = byId("cut");
  const cut = slider.value === slider.max ? Infinity : floor() + Number(slider.value);
  const playing = duration > 0 && byId("time").value < 1000, now = playing ? duration * byId("time").value / 1000 : Infinity;
  if (duration > 0) byId("clock").value = `${Math.min(now, duration).toFixed(1)} s`;
  drawPoints(project, focal, cut, now);
  drawLine(project, data.trajectory.filter((row) => row[0] <= now).map((row) => row.slice(1)), "#ffe14d");
  for (const pose of byId("cameras").checked ? data.cameras : []) {
    const place = ([x, y, z]) => pose.map((row) => row[3] + 0.25 * (row[0] * x + row[1] * y + row[2] * z));
    const eye = [0, 0, 0], [a, b, c, d] = [[-0.8, -0.6, 1], [0.8, -0.6, 1], [0.8, 0.6, 1], [-0.8, 0.6, 1]];
    drawLine(project, [a, b, c, d, a, eye, b, c, eye, d].map(place), "#7fd4ff");
  }
  const chosen = data.objects.filter((thing) => thing.id === selected);
  chosen.forEach((thing) => drawBox(project, thing));
  if (byId("names").checked) drawNames(project, chosen.length ? chosen : data.objects.filter((thing) => thing.storey === storey() && thing.center[2] < cut && thing.seen <= now));
}

function redraw() {
  if (!waiting) requestAnimationFrame(draw);
  waiting = true;
}

function select(id) {
  selected = id === selected ? -1 : id;
  rows.forEach((row) => row.classList.toggle("selected", Number(row.dataset.id) === selected));
  const thing = data.objects.find((other) => other.id === selected);
  byId("status").textContent = thing ? `${thing.label} ${thing.id} at ${thing.center.map((value) => value.toFixed(2)).join(", ")} m` : "";
  if (thing && thing.storey !== storey()) showStorey(thing.storey);
  recolor();
}

function showStorey(number) {
  byId("storey").value = number;
  camera.target[2] = floor() + 0.3;
  redraw();
}

let dragged = 0;
canvas.onpointerdown = (event) => { dragged = 0; canvas.setPointerCapture(event.pointerId); };
canvas.onpointermove = ({ buttons, shiftKey, movementX, movementY }) => {
  if (!buttons) return;
  dragged += Math.abs(movementX) + Math.abs(movementY);
  if (shiftKey || buttons > 1) {
    const { right, up } = axes(), scale = camera.distance / (1.5 * canvas.height);
    camera.target = camera.target.map((value, i) => value + scale * (movementY * up[i] - movementX * right[i]));
  } else {
    camera.yaw -= movementX / 150;
    camera.pitch = Math.min(Math.PI / 2, Math.max(-0.2, camera.pitch + movementY / 150));
  }
  redraw();
};
canvas.onclick = ({ offsetX, offsetY }) => {
  if (dragged < 4) select(instance[pointAt[Math.floor(offsetY) * canvas.width + Math.floor(offsetX)]] ?? -1);
};
canvas.onwheel = (event) => { event.preventDefault(); camera.distance *= Math.exp(event.deltaY / 800); redraw(); };
canvas.oncontextmenu = (event) => event.preventDefault();
for (const row of rows) {
  row.onclick = () => select(Number(row.dataset.id));
  row.onkeydown = (event) => event.key === "Enter" && row.onclick();
}
for (const button of document.querySelectorAll("#answers button")) {
  button.onclick = () => { select(Number(button.dataset.id)); canvas.scrollIntoView(); };
}
for (const link of document.querySelectorAll("#answers a:nth-of-type(-n+3)")) {
  const picture = document.querySelector(`#view-${Number(link.dataset.view)} img`);
  if (picture) link.replaceChildren(picture.cloneNode());
}
byId("filter").oninput = ({ target }) => rows.forEach((row) => {
  row.hidden = !row.cells[1].textContent.toLowerCase().includes(target.value.toLowerCase());
});
if (duration > 0) byId("time").oninput = redraw;
byId("storey").onchange = () => showStorey(storey());
byId("coloring").onchange = recolor;
byId("cut").oninput = byId("names").onchange = byId("cameras").onchange = window.onresize = redraw;
if (!label.some((value) => value >= 0)) byId("coloring").value = "photo";
recolor();
