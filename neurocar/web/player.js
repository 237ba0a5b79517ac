// Draws recorded frames. It knows nothing of physics or rules: between two frames it only interpolates.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const COLOURS = {
  grass: "#2f543a", mown: "#32593e", road: "#393c44", line: "#e8eaed", ray: "#78cdf5", leader: "#ffdd33",
  muted: "#969faf", rule: "#343a48", card: "#1c2029", best: "#ff8a30", mean: "#4dabf7", success: "#51cf66",
  traffic: "#a8afba", box: "#fad23c", boxEdge: "#966914",
};
const WORD = 65535;
const FOLLOWED_CAR_LENGTHS = 15; // across the shorter side
const LEAST_CAR_PIXELS = 11;
const LEAST_BOX_PIXELS = 5;
const MOST_RAY_LINES = 64; // more are drawn as a fan
const BLIND_DEGREES = 10; // a fan leaves out the ground between two rays that are farther apart
const TRAIL_SECONDS = 1.5;
const PAUSE_SECONDS = 1; // at the end of a chapter

const state = { chapter: 0, time: 0, playing: true, inView: true, stages: [], stage: null, car: null };

function unpack(text, Kind) {
  return new Kind(Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0)).buffer);
}

function openMotion(text) {
  const motion = unpack(text, Uint16Array);
  return { motion, frames: motion.length / 4 };
}

function openCar(car) {
  const { rays, network } = car;
  return {
    ...car,
    ...openMotion(car.motion),
    opponents: car.opponents.map(openMotion),
    rays: rays && { ...rays, roots: unpack(rays.roots, Uint8Array) },
    network: network && {
      layout: data.layouts[network.layout],
      ends: unpack(network.ends, Uint16Array),
      weights: unpack(network.weights, Int8Array),
      values: unpack(network.values, Int8Array),
    },
  };
}

function openStage(recording) {
  const track = data.tracks[recording.track];
  const road = new Path2D();
  for (const ring of track.walls) {
    road.moveTo(ring[0], ring[1]);
    for (let i = 2; i < ring.length; i += 2) road.lineTo(ring[i], ring[i + 1]);
  }
  const [xs, ys] = [0, 1].map((axis) => track.walls.flat().filter((_, i) => i % 2 === axis).sort((a, b) => a - b));
  const [caption, canvas] = [element("figcaption"), element("canvas")];
  byId("stages").append(element("figure", caption, canvas));
  const [cars, traffic] = [recording.cars.map(openCar), recording.traffic.map(openMotion)];
  const bounds = { left: xs[0], right: xs.at(-1), bottom: ys[0], top: ys.at(-1) };
  const stage = { ...recording, track, road, bounds, label: caption, canvas, cars, traffic };
  canvas.addEventListener("click", (event) => pickCar(stage, event));
  return stage;
}

const chapter = () => data.chapters[state.chapter];
const duration = () => (chapter().frames - 1) * chapter().secondsPerFrame;
// The slider rounds its value, which must not keep the last frame out of reach.
const frameAt = (time) => time / chapter().secondsPerFrame + 1e-6;

// A timeline lists a frame and a value wherever that value changes.
const current = (timeline) => timeline.findLast(([frame]) => frame <= frameAt(state.time))[1];

// The recorded frames before and after a time, and how far it is between them.
function framesAt(car, time) {
  const exact = Math.min(frameAt(time), car.frames - 1);
  const before = Math.floor(exact);
  return { before, after: Math.min(before + 1, car.frames - 1), share: exact - before };
}

function poseAt(stage, car, time) {
  const { before, after, share } = framesAt(car, time);
  const first = (i) => car.motion[4 * before + i] / WORD;
  const change = (i) => car.motion[4 * after + i] / WORD - first(i);
  const { corner, side } = stage.track;
  return {
    x: corner[0] + side * (first(0) + share * change(0)),
    y: corner[1] + side * (first(1) + share * change(1)),
    heading: 2 * Math.PI * (first(2) + share * (change(2) - Math.round(change(2)))),
    speed: data.fullSpeed * (first(3) + share * change(3)),
    hasEnded: before === car.frames - 1,
  };
}

// A context in CSS pixels, as sharp as the screen allows.
function prepare(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  const density = window.devicePixelRatio || 1;
  const size = [Math.round(width * density), Math.round(height * density)];
  if (canvas.width !== size[0] || canvas.height !== size[1]) [canvas.width, canvas.height] = size;
  const context = canvas.getContext("2d");
  context.setTransform(density, 0, 0, density, 0, 0);
  context.clearRect(0, 0, width, height);
  context.font = "11px system-ui, sans-serif";
  context.textBaseline = "middle";
  context.lineJoin = "round";
  return { context, width, height };
}

function stroke(context, points, colour, width) {
  context.beginPath();
  for (const [x, y] of points) context.lineTo(x, y);
  context.strokeStyle = colour;
  context.lineWidth = width;
  context.stroke();
}

function label(context, text, x, y, align, colour = COLOURS.muted) {
  context.textAlign = align;
  context.fillStyle = colour;
  context.fillText(text, x, y);
}

const followedOn = (stage) => (stage === state.stage ? state.car : stage.cars[0]);

function cameraOn(stage, width, height) {
  if (byId("follow").checked) {
    const { x, y } = poseAt(stage, followedOn(stage), state.time);
    return { x, y, scale: Math.min(width, height) / (FOLLOWED_CAR_LENGTHS * stage.carSize[0]) };
  }
  const { left, right, bottom, top } = stage.bounds;
  const scale = 0.92 * Math.min(width / (right - left), height / (top - bottom));
  return { x: (left + right) / 2, y: (bottom + top) / 2, scale };
}

function drawGround(context, stage, camera, width, height) {
  const [halfWidth, halfHeight] = [width / 2 / camera.scale, height / 2 / camera.scale];
  context.fillStyle = COLOURS.grass;
  context.fillRect(camera.x - halfWidth, camera.y - halfHeight, 2 * halfWidth, 2 * halfHeight);
  // Stripes show the motion when the camera follows.
  const stripe = 2 ** Math.ceil(Math.log2(40 / camera.scale));
  context.fillStyle = COLOURS.mown;
  for (let x = 2 * stripe * Math.floor((camera.x - halfWidth) / (2 * stripe)); x < camera.x + halfWidth; x += 2 * stripe) {
    context.fillRect(x, camera.y - halfHeight, stripe, 2 * halfHeight);
  }
  context.strokeStyle = COLOURS.line;
  context.lineWidth = Math.max(0.5 * stage.carScale, 2 / camera.scale);
  context.stroke(stage.road);
  context.fillStyle = COLOURS.road;
  context.fill(stage.road, "evenodd");
  const line = stage.track.startLine;
  stroke(context, [line.slice(0, 2), line.slice(2)], COLOURS.line, Math.max(stage.carScale, 2 / camera.scale));
}

function drawCar(context, stage, car, camera, isFollowed) {
  const pose = poseAt(stage, car, state.time);
  const length = Math.max(stage.carSize[0], LEAST_CAR_PIXELS / camera.scale);
  const width = (length * stage.carSize[1]) / stage.carSize[0];
  context.save();
  context.translate(pose.x, pose.y);
  context.rotate(pose.heading);
  context.globalAlpha = pose.hasEnded && !isFollowed && car.ending ? 0.35 : 1;
  if (isFollowed) {
    context.strokeStyle = COLOURS.leader;
    context.lineWidth = 4 / camera.scale;
    context.strokeRect(-length / 2, -width / 2, length, width);
  }
  context.fillStyle = car.colour ?? COLOURS.traffic;
  context.fillRect(-length / 2, -width / 2, length, width);
  context.fillStyle = COLOURS.card;
  context.fillRect(0.08 * length, -0.35 * width, 0.17 * length, 0.7 * width);
  context.restore();
}

function drawTrailAndRays(context, stage, car, camera) {
  const times = Array.from({ length: 16 }, (_, i) => Math.max(state.time - (i * TRAIL_SECONDS) / 15, 0));
  const trail = times.map((time) => poseAt(stage, car, time)).map(({ x, y }) => [x, y]);
  stroke(context, trail, `${car.colour}88`, Math.max(0.5 * stage.carScale, 2 / camera.scale));
  if (!(car.rays && byId("rays").checked)) return;
  const { x, y, heading } = poseAt(stage, car, state.time);
  const { before, after, share } = framesAt(car, state.time);
  const { angles, reach, roots } = car.rays;
  const ends = angles.map((degrees, ray) => {
    const [first, second] = [before, after].map((frame) => (roots[frame * angles.length + ray] / 255) ** 2);
    const metres = reach * (first + share * (second - first));
    const angle = heading + (degrees * Math.PI) / 180;
    return [x + metres * Math.cos(angle), y + metres * Math.sin(angle)];
  });
  if (ends.length <= MOST_RAY_LINES) {
    for (const end of ends) stroke(context, [[x, y], end], COLOURS.ray, 1 / camera.scale);
    return;
  }
  const outline = ends.flatMap((end, ray) => (Math.abs(angles[ray] - angles[ray - 1]) < BLIND_DEGREES ? [end] : [[x, y], end]));
  stroke(context, [...outline, [x, y]], `${COLOURS.ray}88`, 1 / camera.scale);
  context.fillStyle = `${COLOURS.ray}46`;
  context.fill();
}

function drawBoxes(context, stage, car, camera) {
  const side = Math.max(stage.boxSide, LEAST_BOX_PIXELS / camera.scale);
  for (const [x, y, heading] of car.boxes) {
    context.save();
    context.translate(x, y);
    context.rotate(heading);
    for (const [size, colour] of [[side, COLOURS.boxEdge], [0.7 * side, COLOURS.box]]) {
      context.fillStyle = colour;
      context.fillRect(-size / 2, -size / 2, size, size);
    }
    context.restore();
  }
}

function drawStage(stage) {
  const { context, width, height } = prepare(stage.canvas);
  if (!width || !height) return;
  const camera = (stage.camera = cameraOn(stage, width, height));
  const followed = followedOn(stage);
  context.translate(width / 2, height / 2);
  context.scale(camera.scale, -camera.scale);
  context.translate(-camera.x, -camera.y);
  drawGround(context, stage, camera, width, height);
  drawTrailAndRays(context, stage, followed, camera);
  drawBoxes(context, stage, followed, camera);
  for (const other of [...stage.traffic, ...followed.opponents]) {
    const hasLeft = other.frames < followed.frames && frameAt(state.time) >= other.frames;
    if (!hasLeft) drawCar(context, stage, other, camera, false);
  }
  for (const car of [...stage.cars].reverse()) {
    if (car !== followed) drawCar(context, stage, car, camera, false);
  }
  drawCar(context, stage, followed, camera, true);
  stage.label.textContent = [current(chapter().note), current(stage.caption), stage.sample].filter(Boolean).join("; ");
}

const lit = (value, floor) => `rgba(${value < 0 ? "77,171,247" : "255,176,59"},${floor + (1 - floor) * Math.abs(value)})`;

function drawNetwork({ layout, ends, weights, values }) {
  const { context, width, height } = prepare(byId("network"));
  const margin = 84;
  const count = layout.places.length;
  const { before } = framesAt(state.car, state.time);
  const valueOf = (node) => values[before * count + node] / 127;
  const pixels = layout.places.map(([across, down]) => [margin + across * (width - 2 * margin), down * height]);
  weights.forEach((weight, edge) => {
    const signal = (weight / 127) * valueOf(ends[2 * edge]);
    stroke(context, [pixels[ends[2 * edge]], pixels[ends[2 * edge + 1]]], lit(signal, 0.06), 1 + Math.abs(signal));
  });
  pixels.forEach(([x, y], node) => {
    context.beginPath();
    context.arc(x, y, Math.max(Math.min((0.42 * height) / layout.columnSizes[node], 7), 1), 0, 2 * Math.PI);
    for (const colour of [COLOURS.card, lit(valueOf(node), 0.15)]) {
      context.fillStyle = colour;
      context.fill();
    }
  });
  let free = 0; // with many inputs, only those are named that have room
  layout.inputs.forEach((name, node) => {
    const [x, y] = pixels[node];
    if (y - 5 < free || y + 5 > height) return;
    label(context, name, x - 11, y, "right");
    free = y + 6;
  });
  layout.outputs.forEach((name, output) => {
    const [x, y] = pixels[count - layout.outputs.length + output];
    label(context, name, x + 11, y, "left", COLOURS.line);
  });
}

const CURVE_LEFT = 36;

function drawCurve() {
  const { context, width, height } = prepare(byId("curve"));
  const { curve } = data.charts;
  const last = curve.at(-1)[0];
  const returns = curve.flatMap((row) => row.slice(1, 3));
  const [low, high] = [Math.min(0, ...returns), Math.max(1, ...returns)];
  const [top, bottom, stripTop, stripBottom] = [6, height - 56, height - 40, height - 16];
  const xOf = (generation) => CURVE_LEFT + ((generation - 1) / Math.max(last - 1, 1)) * (width - CURVE_LEFT - 2);
  const yOf = (value) => bottom - ((value - low) / (high - low)) * (bottom - top);
  for (const [y, text] of [[top, high.toFixed(0)], [bottom, low.toFixed(0)], [stripTop, "100%"], [stripBottom, "0%"]]) {
    stroke(context, [[CURVE_LEFT, y], [width, y]], COLOURS.rule, 1);
    label(context, text, CURVE_LEFT - 4, y, "right");
  }
  const shares = curve.map((row) => [xOf(row[0]), stripBottom - row[3] * (stripBottom - stripTop)]);
  stroke(context, [[xOf(1), stripBottom], ...shares, [xOf(last), stripBottom]], COLOURS.success, 1);
  context.fillStyle = COLOURS.success;
  context.fill();
  stroke(context, curve.map((row) => [xOf(row[0]), yOf(row[2])]), COLOURS.mean, 2);
  stroke(context, curve.map((row) => [xOf(row[0]), yOf(row[1])]), COLOURS.best, 2);
  const { generation } = chapter();
  if (generation) stroke(context, [[xOf(generation), 0], [xOf(generation), stripBottom]], COLOURS.line, 1);
  label(context, "1", CURVE_LEFT, height - 6, "left");
  label(context, `generation ${last}`, width, height - 6, "right");
}

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

function listStandings() {
  const racers = chapter().standings.map(({ name, colour, rows }) => {
    const [position, status] = current(rows);
    const line = element("li", element("b", name), " ", element("span", status));
    line.style.color = `rgb(${colour})`;
    return { position, line };
  });
  byId("standings-card").hidden = racers.length < 2;
  byId("standings").replaceChildren(...racers.sort((a, b) => a.position - b.position).map(({ line }) => line));
}

function listFigures(car) {
  const figures = (car.figures.length ? car : chapter()).figures.map(([name, values]) => [name, current(values)]);
  const known = figures.filter(([, value]) => value !== null);
  byId("figures").replaceChildren(...known.map(([name, value]) => element("div", element("dt", name), element("dd", value))));
}

function draw() {
  const { stage, car } = state;
  state.stages.forEach(drawStage);
  listStandings();
  listFigures(car);
  byId("network-card").hidden = !car.network;
  if (car.network) drawNetwork(car.network);
  if (data.charts) drawCurve();
  byId("time").value = state.time;
  byId("clock").textContent = `${Math.min(state.time, duration()).toFixed(1)} s`;
  const { speed, hasEnded } = poseAt(stage, car, state.time);
  byId("pace").textContent = hasEnded || car.figures.length ? "" : `${(3.6 * speed).toFixed(0)} km/h`;
  const ending = hasEnded && car.ending && `${car.name} ${car.ending}`;
  byId("about").textContent = [car.biography, ending].filter(Boolean).map((text) => `${text}.`).join(" ");
  byId("play").textContent = state.playing ? "Pause" : "Play";
}

const drivers = () => state.stages.flatMap((stage) => stage.cars.map((car) => ({ stage, car })));

function chooseCar(index) {
  Object.assign(state, drivers()[index]);
  byId("car").selectedIndex = index;
  draw();
}

function pickCar(stage, event) {
  const { camera, canvas } = stage;
  const x = camera.x + (event.offsetX - canvas.clientWidth / 2) / camera.scale;
  const y = camera.y - (event.offsetY - canvas.clientHeight / 2) / camera.scale;
  const gaps = drivers().map((driver) => {
    const pose = poseAt(driver.stage, driver.car, state.time);
    return driver.stage === stage ? Math.hypot(pose.x - x, pose.y - y) : Infinity;
  });
  chooseCar(gaps.indexOf(Math.min(...gaps)));
}

function openChapter(index) {
  byId("stages").replaceChildren();
  Object.assign(state, { chapter: index, time: 0, stages: data.chapters[index].stages.map(openStage) });
  byId("chapter").value = index;
  byId("chapter-name").textContent = chapter().label;
  byId("time").max = duration();
  byId("car").replaceChildren(...drivers().map(({ car }) => new Option(car.name)));
  chooseCar(0);
  byId("differences").textContent = chapter().differences;
}

function openNearestChapter(event) {
  const share = (event.offsetX - CURVE_LEFT) / (byId("curve").clientWidth - CURVE_LEFT);
  const wanted = 1 + share * (data.charts.curve.at(-1)[0] - 1);
  const gaps = data.chapters.map(({ generation }) => (generation ? Math.abs(generation - wanted) : Infinity));
  openChapter(gaps.indexOf(Math.min(...gaps)));
}

let lastTick = null;

function tick(milliseconds) {
  const seconds = Math.min((milliseconds - (lastTick ?? milliseconds)) / 1000, 0.1);
  lastTick = milliseconds;
  if (state.playing && state.inView) {
    const speed = Number(byId("speed").value);
    state.time += seconds * speed;
    if (state.time > duration() + PAUSE_SECONDS * speed) openChapter((state.chapter + 1) % data.chapters.length);
    draw();
  }
  requestAnimationFrame(tick);
}

function start() {
  const { charts, chapters } = data;
  const listen = (id, kind, act) => byId(id).addEventListener(kind, (event) => (act(event), draw()));
  listen("play", "click", () => (state.playing = !state.playing));
  listen("time", "input", ({ target }) => Object.assign(state, { playing: false, time: Number(target.value) }));
  listen("chapter", "input", ({ target }) => openChapter(Number(target.value)));
  listen("car", "change", ({ target }) => chooseCar(target.selectedIndex));
  listen("curve", "click", openNearestChapter);
  for (const id of ["follow", "rays"]) byId(id).addEventListener("change", draw);
  window.addEventListener("resize", draw);

  byId("chapter").max = chapters.length - 1;
  byId("chapters").hidden = chapters.length < 2;
  byId("follow").checked = chapters[0].follows;
  byId("curve-card").hidden = !charts;
  byId("lineage-card").hidden = !charts?.lineage;
  if (charts) byId("success").textContent = charts.success;
  if (charts?.lineage) {
    byId("lineage").src = charts.lineage;
    byId("lineage-note").textContent = `A column a generation, and a colour for each ${charts.family}.`;
  }
  // A race below a long table waits for its reader.
  new IntersectionObserver((changes) => (state.inView = changes.at(-1).isIntersecting)).observe(byId("stages"));
  openChapter(0);
  requestAnimationFrame(tick);
}

start();
