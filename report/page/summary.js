
function prose(text, properties = {}) {
  const parts = text.split("`");
  if (parts.length % 2 === 0) return element("p", properties, text);
  return element("p", properties, ...parts.map((part, index) => (index % 2 ? element("code", {}, part) : part)));
}

function evidenceOf(finding) {
  return element("pre", {tabIndex: 0}, finding.evidence.map(({where, text}) => `[${where}] ${text}`).join("\n"));
}

function shareOf(finding) {
  if (finding.count === 0) return "the run itself";
  return `${withCommas(finding.count)} of ${withCommas(data.counts.total)}`;
}

function adviceOf(finding) {
  if (finding.safe_to_ignore) return [prose(`${finding.safe_to_ignore} To look into it: ${finding.advice}`)];
  const fix = finding.fix_status ? [prose(finding.fix_status), element("pre", {}, finding.fix_lines.join("\n"))] : [];
  return [prose(finding.advice), ...fix];
}

function addTasks() {
  const cell = (tag, content, className = "") => element(tag, {className}, content);
  const figure = (tag, content) => cell(tag, content, "figure");
  const bestOf = ({candidate, seconds}) => element("span", {}, `${duration(seconds)}, `,
    detailsOf.has(candidate) ? opener(candidate, `candidate ${candidate}`) : `candidate ${candidate}`);
  const timeOf = (uses) => element("span", {title: Object.entries(uses).map(([use, seconds]) => `${use} ${clock(seconds)}`).join(", ")},
    clock(Object.values(uses).reduce((sum, each) => sum + each)));
  const rows = data.summary.map((task) => element("tr", {className: task.passed === 0 && task.total === task.failed ? "idle" : ""},
    cell("td", task.name), ...[task.total, task.passed, task.failed].map((count) => figure("td", withCommas(count))),
    cell("td", task.best ? bestOf(task.best) : "none", "whole"), figure("td", task.wall_seconds ? timeOf(task.wall_seconds) : ""),
    cell("td", task.remark)));
  const head = element("tr", {}, cell("th", "Task"), ...["Trials", "Passed", "Failed"].map((title) => figure("th", title)),
    cell("th", "Best"), figure("th", "Wall time"), cell("th", "Failures by cause"));
  section("tasks", element("div", {className: "scrolling", tabIndex: 0},
    element("table", {}, element("thead", {}, head), element("tbody", {}, ...rows))),
    ...(data.wall_time ? [element("p", {className: "quiet"}, data.wall_time)] : []));
}

function addVerdict() {
  const [first] = data.findings;
  document.title = `${data.input}: ${data.headline}`;
  section("verdict", element("p", {className: "quiet"}, document.title),
    element("h1", {}, data.verdict),
    prose(data.status),
    ...(first ? adviceOf(first) : []),
    ...data.notes.map((note) => prose(note, {className: "quiet"})));
}

function causeOf(finding, index) {
  const bar = element("span");
  bar.style.width = `${100 * finding.count / Math.max(1, data.counts.total)}%`;
  bar.style.background = `var(${colourName(index)})`;
  const seen = finding.symptom ? `; seen as \`${finding.symptom}\`` : "";
  return element("details", {open: index === 0},
    element("summary", {}, element("span", {}, labelled(index), element("span", {className: "track"}, bar),
      element("span", {className: "quiet"}, `${shareOf(finding)}, ${finding.confidence}`))),
    prose(`${index > 0 ? finding.title + ". " : ""}Scope: ${finding.scope}${seen}.`, {className: "quiet"}),
    ...(data.summary.length > 1 && finding.tasks.length ? [element("p", {className: "quiet"}, `Tasks: ${finding.tasks.slice(0, 20).join(", ")}.`)] : []),
    evidenceOf(finding),
    ...finding.attribution.slice(0, 5).map(({text}) => element("p", {}, `Pattern: ${text}.`)),
    ...(finding.recurrence ? [element("pre", {}, finding.recurrence)] : []),
    ...(index > 0 ? adviceOf(finding) : []),
    ...(detailsOf.has(finding.example) ? [opener(finding.example, `Open candidate ${finding.example}`)] : []));
}

function addPlot({finding, feature, bound, is_limit: isLimit, numbers, values}) {
  const title = `${feature} of each candidate, for ${outcomeName(finding)}`;
  const line = {value: bound, label: `${isLimit ? "limit" : "bound"}: ${withCommas(bound)}`};
  const points = numbers.map((number, index) => ({x: number, y: values[index], row: rowOf.get(number)}));
  section("plots", element("h3", {}, title), chartOf(`${title}; ${line.label}`,
    {points, line, xLabel: (x) => `candidate ${withCommas(x)}`, yLabel: withCommas}));
}

function addTrials(outcomes) {
  byId("legend").append(...outcomes.slice(0, 12).map(labelled), element("span", {}, "line: best so far"));
  const byTask = new Map();
  for (const row of data.rows) {
    if (!byTask.has(row[TASK])) byTask.set(row[TASK], []);
    const points = byTask.get(row[TASK]);
    points.push({x: points.length + 1, y: row[SECONDS] > 0 ? row[SECONDS] : null, row});
  }
  for (const [task, points] of byTask) {
    if (points.length < 2) continue;
    const failed = points.filter((point) => point.row[OUTCOME] >= 0).length;
    const title = `${data.tasks[task] || `Task ${task}`}: ${withCommas(failed)} of ${withCommas(points.length)} failed`;
    section("trials", element("h3", {}, title), chartOf(title,
      {points, logarithmic: true, showsBest: true, xLabel: (x) => `trial ${withCommas(x)}`, yLabel: duration}));
  }
}

const outcomes = [...new Set(data.rows.map((row) => row[OUTCOME]))].sort((a, b) => a - b);
addVerdict();
if (data.summary.length) addTasks();
if (data.findings.length) section("causes", ...data.findings.map(causeOf));
data.plots.forEach(addPlot);
if (data.environment && data.rows.length) addTrials(outcomes);
if (data.rows.length) addTable(outcomes);
if (data.environment) section("environment", element("pre", {tabIndex: 0}, data.environment.trimEnd()));
