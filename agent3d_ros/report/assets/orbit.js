// The 3D view's camera, which circles a target.
const FOCAL = 1.5;  // times the canvas's shorter side
const NEAREST_M = 0.6;
const canvas = byId("scene");

// The middle and the radius of a flat list of coordinates.
function sphereAround(coordinates) {
  const low = [Infinity, Infinity, Infinity], high = [-Infinity, -Infinity, -Infinity];
  coordinates.forEach((value, i) => {
    low[i % 3] = Math.min(low[i % 3], value);
    high[i % 3] = Math.max(high[i % 3], value);
  });
  return { center: low.map((value, i) => (value + high[i]) / 2), radius: Math.hypot(...low.map((value, i) => high[i] - value)) / 2 };
}

const whole = sphereAround(points.length ? points : [0, 0, 0]);
const firstView = () => ({ yaw: -0.35, pitch: 1.0, target: [whole.center[0], whole.center[1], floor() + 0.3], distance: 3.2 * whole.radius + 1 });
const camera = firstView();

function zoom(factor) {
  camera.distance = Math.min(2 * firstView().distance, Math.max(NEAREST_M, camera.distance * factor));
}

function turn(yaw, pitch) {
  camera.yaw += yaw;
  camera.pitch = Math.min(Math.PI / 2, Math.max(-0.2, camera.pitch + pitch));
}

function pan(columns, rows) {
  const { right, up } = axes(), metres = camera.distance / focalLength();
  camera.target = camera.target.map((value, i) => {
    const moved = value + metres * (rows * up[i] - columns * right[i]);
    return Math.min(whole.center[i] + whole.radius, Math.max(whole.center[i] - whole.radius, moved));
  });
}

// `eye`, if given, is a place from which the corners were seen.
function lookAt(corners, eye) {
  const { center, radius } = sphereAround(corners.flat());
  Object.assign(camera, { target: center, distance: 3 * radius + 2.6, pitch: eye ? 0.55 : 1.0 });
  if (eye) camera.yaw = Math.atan2(eye[0] - center[0], center[1] - eye[1]);
}

function axes() {
  const c = Math.cos(camera.yaw), s = Math.sin(camera.yaw), cp = Math.cos(camera.pitch), sp = Math.sin(camera.pitch);
  return { right: [c, s, 0], up: [-s * sp, c * sp, cp], ahead: [-s * cp, c * cp, -sp] };
}

const focalLength = () => FOCAL * Math.min(canvas.clientWidth, canvas.clientHeight);

// Returns a function that writes a point's column, row and depth into `out`.
function projector() {
  const { right, up, ahead } = axes(), [tx, ty, tz] = camera.target, { width, height } = canvas, focal = focalLength();
  return (x, y, z, out = []) => {
    x -= tx; y -= ty; z -= tz;
    out[2] = camera.distance + x * ahead[0] + y * ahead[1] + z * ahead[2];
    out[0] = width / 2 + focal * (x * right[0] + y * right[1]) / out[2];
    out[1] = height / 2 - focal * (x * up[0] + y * up[1] + z * up[2]) / out[2];
    return out;
  };
}
