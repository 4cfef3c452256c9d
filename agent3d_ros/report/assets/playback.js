"use strict";
const byId = (id) => document.getElementById(id);
const run = JSON.parse(byId("data").textContent);
const rows = [...document.querySelectorAll("#steps tbody tr")];
const last = run.steps.length - 1;
let timer = null;

function place(id, point) {
  byId(id).style.display = point ? "" : "none";
  if (point) ["cx", "cy"].forEach((name, i) => byId(id).setAttribute(name, point[i]));
}

function wedge([x, y], angle) {
  const reach = 1.6 * run.metre;
  const [a, b] = [-0.7, 0.7].map((side) => [x + reach * Math.cos(angle + side), y + reach * Math.sin(angle + side)]);
  return `M${x},${y} L${a} A${reach},${reach} 0 0 1 ${b} Z`;
}

function show(index) {
  const step = run.steps[index];
  byId("step").value = index;
  byId("path").setAttribute("points", (index === last ? run.path : run.path.slice(0, step.driven)).join(" "));
  byId("looks").setAttribute("d", step.looks.map((angle) => wedge(step.at, angle)).join(" "));
  place("robot", step.at);
  place("goal", step.goal);
  place("found", index === last && run.found);
  rows.forEach((row, i) => row.classList.toggle("selected", i === index));
  document.querySelectorAll(".seen").forEach((seen, i) => (seen.hidden = i !== index));
}

function pause() {
  clearInterval(timer);
  timer = null;
  byId("play").textContent = "Play";
}

byId("play").onclick = () => {
  if (timer) return pause();
  if (+byId("step").value === last) show(0);
  byId("play").textContent = "Pause";
  timer = setInterval(() => (+byId("step").value < last ? show(+byId("step").value + 1) : pause()), 900);
};
byId("step").oninput = () => show(+byId("step").value);
rows.forEach((row, i) => (row.onclick = row.onfocus = () => show(i)));
document.querySelectorAll(".seen img").forEach((photo) => (photo.onclick = () => photo.classList.toggle("enlarged")));
show(last);
