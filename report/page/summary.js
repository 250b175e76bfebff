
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

function addVerdict() {
  const [first] = data.findings;
  document.title = `${data.input}: ${data.headline}`;
  section("verdict", element("p", {className: "quiet"}, document.title),
    element("h1", {}, data.verdict),
    ...(first ? [prose(first.advice)] : []),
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
    evidenceOf(finding),
    ...finding.attribution.slice(0, 5).map(({text}) => element("p", {}, `Pattern: ${text}.`)),
    ...(finding.recurrence ? [element("pre", {}, finding.recurrence)] : []),
    ...(index > 0 ? [prose(finding.advice)] : []),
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
  byId("legend").append(...outcomes.slice(0, 12).map(labelled));
  const byTask = new Map();
  for (const row of data.rows) {
    if (!byTask.has(row[TASK])) byTask.set(row[TASK], []);
    byTask.get(row[TASK]).push({x: row[MOMENT], y: row[SECONDS] > 0 ? row[SECONDS] : null, row});
  }
  for (const [task, points] of byTask) {
    const failed = points.filter((point) => point.row[OUTCOME] >= 0).length;
    const title = `Task ${task}, ${data.tasks[task]}: ${withCommas(failed)} of ${withCommas(points.length)} failed`;
    section("trials", element("h3", {}, title), chartOf(title, {points, logarithmic: true, xLabel: clock, yLabel: duration}));
  }
}

const outcomes = [...new Set(data.rows.map((row) => row[OUTCOME]))].sort((a, b) => a - b);
addVerdict();
if (data.findings.length) section("causes", ...data.findings.map(causeOf));
data.plots.forEach(addPlot);
if (data.environment && data.rows.length) addTrials(outcomes);
if (data.rows.length) addTable(outcomes);
if (data.environment) section("environment", element("pre", {tabIndex: 0}, data.environment.trimEnd()));
