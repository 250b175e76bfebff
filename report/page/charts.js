
const charts = [];
const MARGIN = {left: 72, right: 16, top: 12, bottom: 22};

function extent(values) {
  return values.reduce(([low, high], each) => [Math.min(low, each), Math.max(high, each)],
                       [Infinity, -Infinity]);
}

function drawBestSoFar(pen, points, xOf, yOf, colour) {
  let best = Infinity;
  pen.strokeStyle = colour;
  pen.beginPath();
  for (const {x, y, row} of points) {
    if (y === null || y >= best || row[OUTCOME] !== PASSED) continue;
    if (best < Infinity) pen.lineTo(xOf(x), yOf(best));
    pen.lineTo(xOf(x), yOf(best = y));
  }
  if (best < Infinity) pen.lineTo(xOf(points.at(-1).x), yOf(best));
  pen.stroke();
}

// A point is {x, y, row}. One with no y goes into a lane above the others.
function draw({canvas, points, xLabel, yLabel, logarithmic, line, showsBest}) {
  const [width, height, ratio] = [canvas.clientWidth, canvas.clientHeight, devicePixelRatio];
  [canvas.width, canvas.height] = [width * ratio, height * ratio];
  const pen = canvas.getContext("2d");
  const style = getComputedStyle(canvas);
  const colour = (name) => style.getPropertyValue(name);
  pen.scale(ratio, ratio);
  pen.font = "12px system-ui, sans-serif";
  pen.textBaseline = "middle";

  const values = points.filter((point) => point.y !== null).map((point) => point.y);
  const hasLane = values.length < points.length;
  const scale = logarithmic ? Math.log : (value) => value;
  const [first, last] = extent(points.map((point) => point.x));
  const [low, high] = extent(line ? [...values, line.value, 0] : values);
  const share = (value, from, to) => (to > from ? (value - from) / (to - from) : 0.5);
  const [top, bottom] = [MARGIN.top + (hasLane ? 26 : 0), height - MARGIN.bottom - 6];
  const xOf = (x) => MARGIN.left + 8 + share(x, first, last) * (width - MARGIN.left - MARGIN.right - 8);
  const yOf = (y) => y === null ? MARGIN.top
    : bottom - share(scale(y), scale(low), scale(high)) * (bottom - top);

  const rule = (y, label) => {
    pen.fillStyle = colour("--line");
    pen.fillRect(MARGIN.left, Math.round(y), width - MARGIN.left, 1);
    pen.fillStyle = colour("--quiet");
    pen.textAlign = "right";
    pen.fillText(label, MARGIN.left - 6, y);
  };
  if (hasLane) rule(yOf(null), "no time");
  for (const value of values.length ? new Set([low, high]) : []) rule(yOf(value), yLabel(value));
  pen.fillText(xLabel(last), width, height - 7);
  pen.textAlign = "left";
  pen.fillText(xLabel(first), MARGIN.left, height - 7);

  if (showsBest) drawBestSoFar(pen, points, xOf, yOf, colour("--text"));

  // Failures are squares and passes are discs, for readers who cannot tell the colours apart.
  const radius = points.length > 5000 ? 1 : points.length > 300 ? 2 : 4;
  const drawn = new Set();
  const colours = new Map();
  for (const point of points) {
    const outcome = point.row[OUTCOME];
    [point.left, point.top] = [Math.round(xOf(point.x)), Math.round(yOf(point.y))];
    if (drawn.size === drawn.add((outcome * 4096 + point.top) * 8192 + point.left).size) continue;
    if (!colours.has(outcome)) colours.set(outcome, colour(colourName(outcome)));
    pen.fillStyle = colours.get(outcome);
    pen.beginPath();
    if (outcome === PASSED) pen.arc(point.left, point.top, radius, 0, 2 * Math.PI);
    else pen.rect(point.left - radius, point.top - radius, 2 * radius, 2 * radius);
    pen.fill();
  }
  if (!line) return;
  pen.strokeStyle = pen.fillStyle = colour("--text");
  pen.setLineDash([5, 4]);
  pen.beginPath();
  pen.moveTo(MARGIN.left, yOf(line.value));
  pen.lineTo(width, yOf(line.value));
  pen.stroke();
  pen.fillText(line.label, MARGIN.left + 6, yOf(line.value) + (yOf(line.value) < 24 ? 10 : -9));
}

// Drawn when it comes into view, since a model may have hundreds of tasks.
const watcher = new IntersectionObserver((entries) => {
  for (const {target, isIntersecting} of entries) {
    const chart = charts.find((each) => each.canvas === target);
    chart.isVisible = isIntersecting;
    if (isIntersecting) draw(chart);
  }
});

function chartOf(description, options) {
  const canvas = element("canvas", {role: "img", ariaLabel: description});
  canvas.onclick = (event) => {
    const distance = (point) => Math.hypot(point.left - event.offsetX, point.top - event.offsetY);
    const nearest = options.points.reduce((a, b) => (distance(b) < distance(a) ? b : a));
    if (distance(nearest) < 12) showCandidate(nearest.row[NUMBER]);
  };
  // With no times there is only the lane of failures to show.
  if (options.points.every((point) => point.y === null)) canvas.className = "low";
  charts.push({canvas, ...options});
  watcher.observe(canvas);
  return canvas;
}

function redraw() {
  charts.filter((chart) => chart.isVisible).forEach(draw);
}
addEventListener("resize", redraw);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
