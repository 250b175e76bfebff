
const PAGE = 50;
const rowOf = new Map(data.rows.map((row) => [row[NUMBER], row]));
const detailsOf = new Map(data.details.map(([number, ...rest]) => [number, rest]));
const taskName = (row) => data.tasks[row[TASK]] ?? "";
const view = {rows: data.rows, first: 0, column: NUMBER, direction: 1};

// Evidence is a cleaned line, or a part of one, so colours and spacing are left out of the match.
function marked(text, deciding) {
  const plain = (line) => line.replace(/\x1b\[[\d;]*[A-Za-z]|[\s`*]/g, "");
  const wanted = plain(deciding.replace(/^\.\.\.|\.\.\.$/g, ""));
  const lines = text.split(/(?<=\n)/);
  const at = wanted ? lines.findIndex((line) => plain(line).includes(wanted)) : -1;
  if (at < 0) return [text];
  return [lines.slice(0, at).join(""), element("mark", {}, lines[at]), lines.slice(at + 1).join("")];
}

function candidateParts(number) {
  const outcome = rowOf.get(number)[OUTCOME];
  if (!detailsOf.has(number)) {
    const where = data.environment ? `\`tvtriage show\` has candidate ${number}, for which this page had no room.`
      : "A log has no more on it. `tvtriage capture` keeps each candidate's config, source and error.";
    return [prose(where), ...(outcome >= 0 ? [evidenceOf(data.findings[outcome])] : [])];
  }
  const [example, ...numbers] = detailsOf.get(number);
  const [deciding, ...texts] = numbers.map((each) => data.texts[each]);
  const parts = example ? [element("p", {}, "Its files were left out. It failed like ", opener(example, `candidate ${example}`), ".")] : [];
  ["Error", "Device log", "Config", "Source"].forEach((title, index) => {
    if (!texts[index]) return;
    parts.push(element("h3", {}, title), element("pre", {tabIndex: 0}, ...marked(texts[index], deciding)));
  });
  if (deciding && !parts.some((part) => part.querySelector("mark"))) {
    parts.unshift(element("pre", {}, element("mark", {}, deciding)));
  }
  return parts;
}

function showCandidate(number) {
  const row = rowOf.get(number);
  byId("details-title").replaceChildren(`Candidate ${number}: `, labelled(row[OUTCOME]));
  byId("details-body").replaceChildren(...candidateParts(number));
  if (!byId("details").open) byId("details").showModal();
  for (const mark of byId("details").querySelectorAll("mark")) {
    mark.parentElement.scrollTop = mark.offsetTop - 100;
  }
}

function opener(number, label) {
  return element("button", {className: "link", onclick: () => showCandidate(number)}, label);
}

function showPage(first) {
  view.first = first;
  const shown = view.rows.slice(first, first + PAGE);
  byId("rows").replaceChildren(...shown.map((row) => element("tr", {},
    ...[opener(row[NUMBER], String(row[NUMBER])), taskName(row), labelled(row[OUTCOME]),
        clock(row[MOMENT]), duration(row[SECONDS])].map((cell) => element("td", {}, cell)))));
  byId("position").textContent = shown.length
    ? `${withCommas(first + 1)} to ${withCommas(first + shown.length)} of ${withCommas(view.rows.length)}` : "None";
  byId("previous").disabled = first === 0;
  byId("next").disabled = first + PAGE >= view.rows.length;
}

function arrange() {
  const outcome = byId("outcome").value;
  const search = byId("search").value.trim().toLowerCase();
  const tasks = new Set(Object.keys(data.tasks).filter((id) => data.tasks[id].toLowerCase().includes(search)).map(Number));
  view.rows = data.rows.filter((row) =>
    (outcome === "all" || (outcome === "failed" ? row[OUTCOME] >= 0 : row[OUTCOME] === Number(outcome))) &&
    (!search || tasks.has(row[TASK]) || row[NUMBER] === Number(search)));
  const {column, direction} = view;
  view.rows.sort((a, b) => (a[column] === null) - (b[column] === null) || direction * (a[column] - b[column]));
  [...byId("columns").children].forEach((heading, index) => {
    heading.ariaSort = index !== column ? "none" : direction > 0 ? "ascending" : "descending";
  });
  showPage(0);
}

function addTable(outcomes) {
  section("candidates");
  byId("outcome").append(element("option", {value: "all"}, "all"), element("option", {value: "failed"}, "any failure"),
    ...outcomes.map((outcome) => element("option", {value: outcome}, outcomeName(outcome))));
  ["Number", "Task", "Outcome", "When", "Time per run"].forEach((title, column) => {
    const onclick = () => {
      Object.assign(view, {column, direction: view.column === column ? -view.direction : 1});
      arrange();
    };
    byId("columns").append(element("th", {scope: "col"}, element("button", {onclick}, title)));
  });
  byId("outcome").onchange = byId("search").oninput = arrange;
  byId("previous").onclick = () => showPage(view.first - PAGE);
  byId("next").onclick = () => showPage(view.first + PAGE);
  arrange();
}
