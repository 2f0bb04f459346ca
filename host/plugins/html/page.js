'use strict';
/* Names reach the page only through textContent and fillText, never as markup. */
const element = id => document.getElementById(id);
const data = JSON.parse(element('data').textContent);
const ROW = 18, LANE = 44, AXIS = 18, MOMENTS = 34, GUTTER = 48, MOST_ROWS = 200;
const GREY = '#bfc3c9', FOUND = '#ff5fd2', MARK_END = 2;

/* The data's lists are flat. */
function records(list, size, make) {
  return Array.from({length: list.length / size}, (_, i) => make(...list.slice(i * size, (i + 1) * size)));
}
const images = [{name: '', colour: GREY}].concat(
  records(data.images, 2, (name, colour) => ({name, colour: colour ? '#' + colour.toString(16) : GREY})));
const functions = records(data.functions, 2, (name, image) => ({name, image}));
const loads = records(data.loads, 2, (time, image) => ({time, name: images[image + 1].name, colour: images[image + 1].colour}));
const marks = records(data.marks, 3, (time, kind, name) => ({time, kind, name}));

/* Node 0 is the root. A parent always comes before its children. */
const nodeCount = data.nodes.length / 2 + 1;
const parent = new Int32Array(nodeCount), functionOf = new Int32Array(nodeCount).fill(-1), depth = new Int32Array(nodeCount);
const firstChild = new Int32Array(nodeCount), nextSibling = new Int32Array(nodeCount);
for (let node = 1; node < nodeCount; node++) {
  parent[node] = data.nodes[2 * node - 2];
  functionOf[node] = data.nodes[2 * node - 1];
  depth[node] = depth[parent[node]] + 1;
  nextSibling[node] = firstChild[parent[node]];
  firstChild[parent[node]] = node;
}
const nameOf = node => node ? functions[functionOf[node]].name : 'all';
const imageOf = node => images[node ? functions[functionOf[node]].image : 0];

const state = {from: 0, to: data.bins, zoom: 0, cursor: 0, chosen: -1, sort: 'self', found: null};
const self = new Float64Array(nodeCount), total = new Float64Array(nodeCount);
const isOutermost = new Uint8Array(nodeCount); /* no ancestor has the same function */
let boxes = [], functionSelf, functionTotal;

function findOutermost() {
  const open = new Int32Array(functions.length);
  for (let node = firstChild[0]; node;) {
    isOutermost[node] = !open[functionOf[node]]++;
    if (firstChild[node]) { node = firstChild[node]; continue; }
    for (; node; node = parent[node]) {
      open[functionOf[node]]--;
      if (nextSibling[node]) { node = nextSibling[node]; break; }
    }
  }
}

function count() {
  self.fill(0);
  for (let i = 0; i < data.cells.length; i += 3) {
    const bin = data.cells[i + 1] % data.bins;
    if (bin >= state.from && bin < state.to) self[data.cells[i] + 1] += data.cells[i + 2];
  }
  total.set(self);
  functionSelf = new Float64Array(functions.length);
  functionTotal = new Float64Array(functions.length);
  for (let node = nodeCount - 1; node; node--) {
    total[parent[node]] += total[node];
    functionSelf[functionOf[node]] += self[node];
    if (isOutermost[node]) functionTotal[functionOf[node]] += total[node];
  }
}

const share = cost => (100 * cost / (total[0] || 1)).toFixed(1) + '%';
function scaled(value, units) {
  let step = 0;
  for (; value >= 999.5 && step < units.length - 1; step++) value /= 1000;
  return (+value.toPrecision(3) + ' ' + units[step]).trim();
}
const TIME_UNITS = ['ns', 'µs', 'ms', 's'];
const amount = cost => scaled(cost, data.unit === 'nanoseconds' ? TIME_UNITS : ['', 'k', 'M', 'G', 'T']);
const moment = time => time ? scaled(time * 1e6, data.calibrated ? TIME_UNITS : ['ticks', 'k ticks', 'M ticks', 'G ticks']) : '0';
const themed = name => getComputedStyle(document.documentElement).getPropertyValue(name);

function prepare(canvas, height) {
  const width = canvas.clientWidth, ratio = window.devicePixelRatio;
  canvas.style.height = height + 'px';
  canvas.width = width * ratio;
  canvas.height = height * ratio;
  const pen = canvas.getContext('2d');
  pen.scale(ratio, ratio);
  pen.font = '12px system-ui, sans-serif';
  pen.textBaseline = 'middle';
  return [pen, width];
}

function fitted(pen, text, width) {
  const whole = pen.measureText(text).width;
  return whole <= width ? text : text.slice(0, Math.max(0, Math.floor(text.length * width / whole) - 2)) + '…';
}

function layOut(node, left, scale) {
  boxes.push({node, left, width: total[node] * scale});
  const children = [];
  for (let child = firstChild[node]; child; child = nextSibling[child])
    if (total[child] * scale >= 0.5) children.push(child);
  for (const child of children.sort((a, b) => total[b] - total[a] || a - b)) {
    layOut(child, left, scale);
    left += total[child] * scale;
  }
}

function drawFlame() {
  const canvas = element('flame'), width = canvas.clientWidth;
  boxes = [];
  if (total[state.zoom]) layOut(state.zoom, 0, width / total[state.zoom]);
  for (let node = state.zoom; node; node = parent[node]) boxes.push({node: parent[node], left: 0, width, above: true});
  const [pen] = prepare(canvas, ROW * boxes.reduce((rows, box) => Math.max(rows, depth[box.node] + 1), 1));
  for (const box of boxes) {
    const top = depth[box.node] * ROW, isFound = state.found && state.found[functionOf[box.node]];
    pen.globalAlpha = box.above || (state.found && !isFound) ? 0.5 : 1;
    pen.fillStyle = isFound ? FOUND : imageOf(box.node).colour;
    pen.fillRect(box.left, top, Math.max(box.width - 1, 0.5), ROW - 1);
    pen.globalAlpha = 1;
    pen.fillStyle = '#14171c';
    if (box.width > 28) pen.fillText(fitted(pen, nameOf(box.node), box.width - 8), box.left + 4, top + ROW / 2);
    if (box.node === state.cursor && document.activeElement === canvas) {
      pen.strokeStyle = themed('--text');
      pen.lineWidth = 2;
      pen.strokeRect(box.left + 1, top + 1, Math.max(box.width - 3, 1), ROW - 3);
    }
  }
  element('focus').textContent = describe(state.cursor).replace('\n', ': ');
}

const describe = node => `${nameOf(node)}${imageOf(node).name && ' in ' + imageOf(node).name}\n` +
  `${amount(total[node])} (${share(total[node])}), ${share(self[node])} in itself`;

/* For each CPU and slice of time, the cost by image. */
const slices = new Map();
for (let i = 0; i < data.cells.length; i += 3) {
  const image = imageOf(data.cells[i] + 1);
  if (!slices.has(data.cells[i + 1])) slices.set(data.cells[i + 1], new Map());
  const slice = slices.get(data.cells[i + 1]);
  slice.set(image, (slice.get(image) || 0) + data.cells[i + 2]);
}

function drawLanes(pen, width) {
  const group = Math.max(1, Math.ceil(3 * data.bins / width)), columns = [];
  let most = 0;
  for (let cpu = 0; cpu < data.cpus; cpu++) {
    pen.fillStyle = themed('--panel');
    pen.fillRect(GUTTER, AXIS + cpu * LANE, width, LANE - 4);
    pen.fillStyle = themed('--dim');
    pen.fillText('CPU ' + cpu, 0, AXIS + (cpu + 0.5) * LANE);
    for (let bin = 0; bin < data.bins; bin += group) {
      const costs = new Map();
      let sum = 0;
      for (let part = bin; part < Math.min(bin + group, data.bins); part++)
        for (const [image, cost] of slices.get(cpu * data.bins + part) || []) {
          costs.set(image, (costs.get(image) || 0) + cost);
          sum += cost;
        }
      columns.push({cpu, bin, costs});
      most = Math.max(most, sum);
    }
  }
  for (const {cpu, bin, costs} of columns) {
    let bottom = AXIS + (cpu + 1) * LANE - 4;
    for (const [image, cost] of [...costs].sort((a, b) => images.indexOf(b[0]) - images.indexOf(a[0]))) {
      pen.fillStyle = image.colour;
      pen.fillRect(GUTTER + width * bin / data.bins, bottom, width * group / data.bins + 0.5, -(LANE - 4) * cost / most);
      bottom -= (LANE - 4) * cost / most;
    }
  }
}

function drawMoments(pen, list, label, top, width) {
  let free = 0;
  pen.fillStyle = themed('--dim');
  if (list.length) pen.fillText(label, 0, top + 8);
  for (const {time, name, colour, kind} of list) {
    const x = GUTTER + width * time / data.duration;
    pen.fillStyle = colour || themed('--accent');
    pen.fillRect(x, top + 1, 2, 14);
    if (x < free || kind === MARK_END) continue;
    const next = list.find(other => other.time > time && GUTTER + width * other.time / data.duration > x + 4);
    const room = (next ? GUTTER + width * next.time / data.duration : GUTTER + width) - x - 10;
    pen.fillStyle = themed('--dim');
    if (room > 24) pen.fillText(fitted(pen, name, room), x + 7, top + 8);
    free = x + Math.max(room, 4);
  }
}

function drawTimeline() {
  const lanes = AXIS + data.cpus * LANE;
  const [pen, whole] = prepare(element('timeline'), lanes + (marks.length ? MOMENTS : MOMENTS / 2)), width = whole - GUTTER;
  drawLanes(pen, width);
  drawMoments(pen, loads, 'Loads', lanes, width);
  drawMoments(pen, marks, 'Marks', lanes + MOMENTS / 2, width);
  const power = 10 ** Math.floor(Math.log10(data.duration / 5)), step = [1, 2, 5, 10].find(n => n * power * 10 >= data.duration) * power;
  pen.fillStyle = themed('--dim');
  for (let time = 0; time < data.duration * 0.97; time += step) {
    pen.fillRect(GUTTER + width * time / data.duration, 2, 1, AXIS - 4);
    pen.fillText(moment(time), GUTTER + width * time / data.duration + 4, 8);
  }
  pen.globalAlpha = 0.7;
  pen.fillStyle = themed('--back');
  pen.fillRect(GUTTER, AXIS, width * state.from / data.bins, lanes - AXIS);
  pen.fillRect(GUTTER + width * state.to / data.bins, AXIS, width, lanes - AXIS);
  element('range').textContent = state.to - state.from === data.bins ? 'drag to select a range' :
    `${moment(data.duration * state.from / data.bins)} to ${moment(data.duration * state.to / data.bins)}`;
}

function swatch(image, text) {
  const span = document.createElement('span'), square = document.createElement('i');
  square.style.background = image.colour;
  span.append(square, text);
  return span;
}

function fill(body, ids, numbers) {
  body.replaceChildren();
  for (const id of ids.slice(0, MOST_ROWS)) {
    const row = body.insertRow(), image = images[functions[id].image];
    for (const text of numbers(id)) row.insertCell().textContent = text;
    for (const content of [functions[id].name, swatch(image, image.name)]) {
      const cell = row.insertCell();
      cell.className = 'name';
      cell.append(content);
    }
    row.tabIndex = 0;
    row.title = functions[id].name;
    row.dataset.id = id;
    row.onclick = () => choose(id);
    row.onkeydown = event => event.key === 'Enter' && choose(id);
  }
}

function choose(id) {
  const callers = new Map(), callees = new Map(), add = (map, key, cost) => map.set(key, (map.get(key) || 0) + cost);
  state.chosen = id;
  for (let node = 1; node < nodeCount; node++) {
    if (!total[node] || !parent[node]) continue;
    if (functionOf[node] === id && isOutermost[node]) add(callers, functionOf[parent[node]], total[node]);
    if (functionOf[parent[node]] === id && isOutermost[node]) add(callees, functionOf[node], total[node]);
  }
  element('chosen').textContent = functions[id].name;
  for (const [body, costs] of [[element('callers'), callers], [element('callees'), callees]])
    fill(body, [...costs.keys()].sort((a, b) => costs.get(b) - costs.get(a)), other => [share(costs.get(other))]);
  for (const row of element('rows').rows) row.classList.toggle('chosen', +row.dataset.id === id);
}

function drawTables() {
  const bySelf = (a, b) => functionSelf[b] - functionSelf[a] || functionTotal[b] - functionTotal[a];
  const orders = {
    self: bySelf,
    total: (a, b) => functionTotal[b] - functionTotal[a],
    name: (a, b) => functions[a].name.localeCompare(functions[b].name),
    image: (a, b) => images[functions[a].image].name.localeCompare(images[functions[b].image].name) || bySelf(a, b),
  };
  const ids = [...functions.keys()].filter(id => functionTotal[id] && (!state.found || state.found[id])).sort(orders[state.sort]);
  fill(element('rows'), ids, id => [share(functionSelf[id]), share(functionTotal[id]), amount(functionSelf[id])]);
  for (const button of document.querySelectorAll('[data-sort]')) button.classList.toggle('sorted', button.dataset.sort === state.sort);
  if (ids.length) choose(ids.includes(state.chosen) ? state.chosen : ids[0]);

  const costs = images.map(() => 0);
  functions.forEach((entry, id) => costs[entry.image] += functionSelf[id]);
  element('legend').replaceChildren(...[...images.keys()].filter(id => costs[id] > total[0] / 500).sort((a, b) => costs[b] - costs[a])
    .map(id => swatch(images[id], `${images[id].name || 'other'} ${share(costs[id])}`)));
}

function drawMatches() {
  const covered = new Uint8Array(nodeCount);
  let cost = 0;
  for (let node = 1; state.found && node < nodeCount; node++) {
    covered[node] = covered[parent[node]] || state.found[functionOf[node]];
    if (covered[node]) cost += self[node];
  }
  element('matched').textContent = state.found ? share(cost) + ' match' : '';
}

function draw() { drawTimeline(); drawFlame(); drawTables(); drawMatches(); }

function select(from, to) {
  const width = Math.max(1, Math.min(data.bins, to - from));
  state.from = Math.max(0, Math.min(data.bins - width, from));
  state.to = state.from + width;
  count();
  if (!total[state.zoom]) state.zoom = state.cursor = 0;
  draw();
}

function zoom(node) {
  state.zoom = state.cursor = node;
  drawFlame();
  if (node) choose(functionOf[node]);
}

function search() {
  const text = element('search').value.toLowerCase();
  state.found = text ? functions.map(entry => entry.name.toLowerCase().includes(text)) : null;
  draw();
}

function reset() {
  element('search').value = '';
  Object.assign(state, {found: null, zoom: 0, cursor: 0});
  select(0, data.bins);
}

function showTip(event, text) {
  const tip = element('tip');
  tip.hidden = !text;
  tip.textContent = text;
  tip.style.left = Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 24) + 'px';
  tip.style.top = event.clientY + 18 + 'px';
}

function wireFlame(canvas) {
  const boxAt = event => {
    const area = canvas.getBoundingClientRect(), x = event.clientX - area.left, row = Math.floor((event.clientY - area.top) / ROW);
    return boxes.find(box => depth[box.node] === row && x >= box.left && x < box.left + box.width);
  };
  canvas.onclick = event => boxAt(event) && zoom(boxAt(event).node);
  canvas.onpointermove = event => showTip(event, boxAt(event) ? describe(boxAt(event).node) : '');
  canvas.onfocus = canvas.onblur = drawFlame;
  canvas.onkeydown = event => {
    const row = boxes.filter(box => depth[box.node] === depth[state.cursor]).map(box => box.node), at = row.indexOf(state.cursor);
    const next = {ArrowUp: parent[state.cursor], ArrowLeft: row[at - 1], ArrowRight: row[at + 1], Enter: state.cursor,
      ArrowDown: boxes.find(box => box.node && parent[box.node] === state.cursor)?.node}[event.key];
    if (next === undefined) return;
    event.preventDefault();
    state.cursor = next;
    if (event.key === 'Enter') zoom(next); else drawFlame();
  };
}

function wireTimeline(canvas) {
  const placeAt = event => Math.max(0, Math.min(1, (event.clientX - canvas.getBoundingClientRect().left - GUTTER) / (canvas.clientWidth - GUTTER)));
  const dragged = event => [anchor, Math.round(placeAt(event) * data.bins)].sort((a, b) => a - b);
  let anchor = null;
  canvas.onpointerdown = event => anchor = Math.round(placeAt(event) * data.bins);
  canvas.onpointermove = event => {
    const time = placeAt(event) * data.duration, isNear = entry => Math.abs(entry.time - time) < data.duration / 250;
    showTip(event, [moment(time), ...loads.filter(isNear).map(load => 'loaded ' + load.name), ...marks.filter(isNear).map(mark => mark.name)]
      .slice(0, 12).join('\n'));
    if (anchor === null) return;
    [state.from, state.to] = dragged(event);
    drawTimeline();
  };
  addEventListener('pointerup', event => {
    if (anchor === null) return;
    const [from, to] = dragged(event);
    anchor = null;
    if (to - from < 2) select(0, data.bins); else select(from, to);
  });
  canvas.onkeydown = event => {
    const step = Math.ceil((state.to - state.from) / 4);
    const change = {ArrowLeft: [-step, -step], ArrowRight: [step, step], '+': [step, -step], '-': [-2 * step, 2 * step]}[event.key];
    if (!change) return;
    event.preventDefault();
    select(state.from + change[0], state.to + change[1]);
  };
}

document.title = element('title').textContent = data.title;
for (const fact of data.facts) element('facts').appendChild(document.createElement('li')).textContent = fact;
document.documentElement.classList.toggle('dark', matchMedia('(prefers-color-scheme: dark)').matches);
element('theme').onclick = () => { document.documentElement.classList.toggle('dark'); draw(); };
element('reset').onclick = reset;
element('search').oninput = search;
element('flame').onpointerleave = element('timeline').onpointerleave = event => showTip(event, '');
for (const button of document.querySelectorAll('[data-sort]')) button.onclick = () => { state.sort = button.dataset.sort; drawTables(); };
addEventListener('resize', draw);
addEventListener('keydown', event => {
  if (event.key === 'Escape') reset();
  if (event.key === '/' && event.target !== element('search')) { event.preventDefault(); element('search').focus(); }
});
wireFlame(element('flame'));
wireTimeline(element('timeline'));
findOutermost();
select(0, data.bins);
