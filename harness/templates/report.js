// Filters the report's results and renders them one page at a time. All text is inserted as text nodes.

const FAILURES_PER_PAGE = 50;
const RESULTS_PER_PAGE = 100;
const FINDINGS_PER_PAGE = 5;
const FAILURES_OPEN = 3;
const LEVELS = ["must", "should", "advice"];
// The index of each column of a result, as `html_data.rs` packs them.
const COLUMNS = { target: 0, revision: 1, transport: 2, check: 3, level: 4, message: 5 };
// The section that lists the failures of each status.
const SECTIONS = { failed: "#failures", warned: "#warnings", inherited: "#inherited", known: "#known" };
const FAILURE_SDK = 6;
const FINDING_IS_KNOWN_FAILURE = 5;
const CHOICES = ["level", "target", "revision", "transport"];

const $ = (selector, root = document) => root.querySelector(selector);
const { texts, statuses, results: packed } = JSON.parse($("#data").textContent);
const form = $("#filters");
const getColumn = (result, name) => texts[result.columns[COLUMNS[name]]];

const results = packed.map(([columns, status, failure, groupIndex]) => ({ columns, status, failure, groupIndex }));
const rankSeverity = (result) => result.status * LEVELS.length + LEVELS.indexOf(getColumn(result, "level"));
results.forEach((result) => (result.severity = rankSeverity(result)));
results.sort((a, b) => a.severity - b.severity);
const listDistinct = (name) => [...new Set(results.map((result) => getColumn(result, name)))];
const hasOneTarget = listDistinct("target").length === 1;

/** Creates an element from a tag with optional classes, as in `buildElement("p.note", ...children)`. */
function buildElement(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  if (classes.length) node.className = classes.join(" ");
  node.append(...children.filter(Boolean));
  return node;
}

function createButton(label, onclick) {
  return Object.assign(buildElement("button", label), { type: "button", onclick });
}

function renderStatus(status) {
  const [slug, label] = statuses[status];
  return buildElement(`span.mark.${slug}`, label);
}

// Rendering

const formatCellName = (result) => `${getColumn(result, "revision")} ${getColumn(result, "transport")}`;

function renderResultRow(result) {
  return buildElement(
    "tr",
    buildElement("td", renderStatus(result.status)),
    buildElement("td", buildElement("code", getColumn(result, "check"))),
    buildElement("td.level", getColumn(result, "level")),
    buildElement("td.faint", !hasOneTarget && buildElement("div", getColumn(result, "target")), formatCellName(result)),
    buildElement("td", getColumn(result, "message")),
  );
}

const renderField = (name, ...content) => (content.some(Boolean) ? [buildElement("dt", name), buildElement("dd", ...content)] : []);
const renderCode = (text) => text && buildElement("code", text);
/** Renders the text of a rule or a fix, in which code is between backticks. */
const renderProse = (text) => text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? renderCode(part) : part));

/** Renders two messages side by side. The first row contains their headings. */
function renderSideBySide([headings, ...rows]) {
  const renderRow = (tag, [left, right, isMarked]) =>
    buildElement(isMarked ? "tr.marked" : "tr", buildElement(tag, texts[left]), buildElement(tag, texts[right]));
  return buildElement("table.pair", buildElement("thead", renderRow("th", headings)), buildElement("tbody", ...rows.map((row) => renderRow("td", row))));
}

function renderFindingFields([subject, path, expected, observed, traffic, isKnownFailure, pair]) {
  const position = [texts[subject], texts[path]].filter(Boolean).join(": ");
  const lines = traffic.map((line) => buildElement(texts[line].startsWith("->") ? "span.sent" : "span", texts[line]));
  return [
    ...renderField("At", renderCode(position), isKnownFailure && buildElement("small", "Known failure: the baseline lists it.")),
    ...renderField("Expected", renderCode(texts[expected])),
    ...renderField("Observed", renderCode(texts[observed])),
    ...renderField("Messages", pair.length && renderSideBySide(pair)),
    ...renderField("Traffic", lines.length && buildElement("pre.traffic", ...lines)),
  ];
}

function renderRuleLink(url) {
  if (!/^https?:\/\//.test(url)) return url && buildElement("small", url);
  return Object.assign(buildElement("a", url), { href: url, rel: "noreferrer" });
}

function renderRerunLine(command) {
  const text = buildElement("pre", command);
  const copy = createButton("Copy", async () => {
    // Selecting the text is the fallback if the page may not write to the clipboard.
    getSelection().selectAllChildren(text);
    await navigator.clipboard?.writeText(command).then(() => (copy.textContent = "Copied"), () => {});
  });
  return buildElement("div.rerun", text, copy);
}

/** Renders the details of the cell `selected`, with buttons that switch to the other `cells`. */
function renderDetails(cells, selected, shown = FINDINGS_PER_PAGE) {
  const [, rule, link, fix, rerun, findings, sdk] = selected.failure;
  const rerender = (cell, count) => {
    const next = renderDetails(cells, cell, count);
    list.replaceWith(next);
    ((count && $(".further", next)) || $("[aria-pressed=true]", next)).focus({ preventScroll: !count });
  };
  const createCellButton = (cell) => Object.assign(createButton(formatCellName(cell), () => rerender(cell)), { ariaPressed: cell === selected });
  const hiddenCount = findings.length - shown;
  const more = hiddenCount > 0 && createButton(`Show more (${hiddenCount} left)`, () => rerender(selected, shown * 4));
  if (more) more.className = "further";
  const list = buildElement(
    "dl",
    ...renderField("Rule", ...renderProse(texts[rule]), renderRuleLink(texts[link])),
    ...renderField("Origin", texts[sdk] && `Inherited from ${texts[sdk]}`),
    ...renderField("Seen in", buildElement("div.cells", ...cells.map(createCellButton))),
    ...(findings.length ? [] : renderField("Message", getColumn(selected, "message"))),
    ...findings.toSorted((a, b) => a[FINDING_IS_KNOWN_FAILURE] - b[FINDING_IS_KNOWN_FAILURE]).slice(0, shown).flatMap(renderFindingFields),
    ...renderField("Findings", more),
    ...renderField("Fix", ...renderProse(texts[fix])),
    ...renderField("Rerun", texts[rerun] && renderRerunLine(texts[rerun])),
  );
  return list;
}

/** Returns the newest of the most severe cells. `cells` is sorted by severity. */
const findRepresentative = (cells) => cells.findLast((cell) => cell.severity === cells[0].severity);

function renderFailureCard(cells, index) {
  const newest = findRepresentative(cells);
  const sdk = texts[newest.failure[FAILURE_SDK]];
  const context = [sdk && `Inherited from ${sdk}`, !hasOneTarget && getColumn(newest, "target"), cells.length > 1 ? `${cells.length} cells` : formatCellName(newest)];
  const heading = [renderCode(getColumn(newest, "check")), " ", ...renderProse(texts[newest.failure[0]]), buildElement("small", context.filter(Boolean).join(" · "))];
  const summary = buildElement("summary", renderStatus(newest.status), buildElement("span.what", ...heading), buildElement("span.level", getColumn(newest, "level")));
  const card = buildElement(`details.${statuses[newest.status][0]}`, summary);
  const fillCard = () => $("dl", card) ?? card.append(renderDetails(cells, newest));
  card.ontoggle = fillCard;
  card.open = index < FAILURES_OPEN && newest.severity === results[0].severity && statuses[newest.status][0] === "failed";
  if (card.open) fillCard();
  return card;
}

function fillSection(section, items, renderItem, perPage, emptyText) {
  const [list, more] = [$(".items", section), $(".more", section)];
  const addPage = () => {
    const start = list.childElementCount;
    const added = items.slice(start, start + perPage).map((item, index) => renderItem(item, start + index));
    list.append(...added);
    const remainingCount = items.length - list.childElementCount;
    Object.assign(more, { hidden: !remainingCount, textContent: `Show more (${remainingCount} left)` });
    return added[0];
  };
  more.onclick = () => {
    const first = addPage();
    ($("summary", first) ?? Object.assign(first, { tabIndex: -1 })).focus();
  };
  list.replaceChildren();
  addPage();
  $(".count", section).textContent = items.length;
  Object.assign($(".empty", section), { hidden: items.length > 0, textContent: emptyText });
}

// Filtering

let lowercaseTexts;

/** Returns one predicate for each word of `query`. Each distinct text is searched once. */
function buildSearchFilters(query) {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  if (words.length) lowercaseTexts ??= texts.map((text) => text.toLowerCase());
  return words.map((word) => {
    const hits = lowercaseTexts.map((text) => text.includes(word));
    const hasMatch = (part) => (Array.isArray(part) ? part.some(hasMatch) : typeof part === "number" && hits[part]);
    return (result) => hasMatch(result.columns) || hasMatch(result.failure);
  });
}

function buildFilter(name, selected) {
  const groupName = name === "target" && selected.endsWith("/*") ? selected.slice(0, -2) : null;
  return (result) => {
    const actual = getColumn(result, name);
    return actual === selected || (groupName !== null && (actual === groupName || actual.startsWith(`${groupName}/`)));
  };
}

/** Groups the failed results by target and check, in the order of the terminal report. */
function groupFailures(selected) {
  const groups = new Map();
  for (const result of selected.filter((result) => result.failure)) {
    const key = result.groupIndex ?? `${result.columns[COLUMNS.target]} ${result.columns[COLUMNS.check]}`;
    groups.get(key)?.push(result) ?? groups.set(key, [result]);
  }
  return [...groups.values()].sort(([a], [b]) => (a.groupIndex ?? results.length) - (b.groupIndex ?? results.length));
}

function renderFailures(failures, isFiltered) {
  const byStatus = Object.groupBy(failures, ([mostSevere]) => statuses[mostSevere.status][0]);
  const emptyText = isFiltered ? "No matching check fails the run." : "No check fails the run.";
  for (const [status, selector] of Object.entries(SECTIONS)) {
    const items = byStatus[status] ?? [];
    fillSection($(selector), items, renderFailureCard, FAILURES_PER_PAGE, emptyText);
    $(selector).hidden = items.length === 0 && status !== "failed";
  }
}

function renderResults() {
  const filters = Object.fromEntries([...new FormData(form)].filter(([, value]) => value));
  const predicates = CHOICES.filter((name) => filters[name]).map((name) => buildFilter(name, filters[name]));
  predicates.push(...buildSearchFilters(filters.text ?? ""));
  const matching = results.filter((result) => predicates.every((predicate) => predicate(result)));
  const selected = matching.filter((result) => !filters.outcome || statuses[result.status][0] === filters.outcome);

  const counts = { "": matching.length };
  matching.forEach(({ status }) => (counts[statuses[status][0]] = (counts[statuses[status][0]] ?? 0) + 1));
  for (const radio of form.querySelectorAll("[name=outcome]")) {
    $(".count", radio.parentNode).textContent = counts[radio.value] ?? 0;
  }
  const [failures, isFiltered] = [groupFailures(selected), Object.keys(filters).length > 0];
  renderFailures(failures, isFiltered);
  fillSection($("#results"), selected, renderResultRow, RESULTS_PER_PAGE, isFiltered ? "No result matches." : "No check ran.");
  $("#status").textContent = `Failures: ${failures.length}. Results: ${selected.length}.`;
  $("#clear").hidden = !isFiltered;
  return filters;
}

/** Renders the results, and stores the filters in the URL so that the view can be shared. */
function updateView() {
  const query = new URLSearchParams(renderResults()).toString();
  try {
    history.replaceState(null, "", `#${query}`);
  } catch {
    // A sandboxed frame has no URL of its own, and some browsers limit how often the URL may change.
  }
}

function setFilters(filters) {
  for (const name of ["text", ...CHOICES]) {
    const control = form.elements[name];
    control.value = filters[name] ?? "";
    if (control.selectedIndex < 0) control.value = "";
  }
  const radios = [...form.querySelectorAll("[name=outcome]")];
  (radios.find((radio) => radio.value === filters.outcome) ?? radios[0]).checked = true;
}

function readUrlFilters() {
  setFilters(Object.fromEntries(new URLSearchParams(location.hash.slice(1))));
  renderResults();
}

function setUpFilters() {
  for (const name of CHOICES) {
    const values = name === "level" ? LEVELS : listDistinct(name).sort();
    values.forEach((value) => form.elements[name].append(new Option(value, value)));
  }
  const createOutcomeRadio = (value, label) => {
    const radio = Object.assign(buildElement("input"), { type: "radio", name: "outcome", value, checked: !value });
    return buildElement(value ? `label.${value}` : "label", radio, label, buildElement("span.count"));
  };
  const present = [...new Set(results.map((result) => result.status))];
  $("#outcomes").append(createOutcomeRadio("", "all results"), ...present.map((status) => createOutcomeRadio(statuses[status][0], renderStatus(status))));
  form.oninput = updateView;
  form.onsubmit = (event) => event.preventDefault();
  $("#clear").onclick = () => {
    setFilters({});
    updateView();
    form.elements.text.focus();
  };
  addEventListener("hashchange", readUrlFilters);
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.matches("[type=search], select")) return;
    event.preventDefault();
    form.elements.text.focus();
  });
}

// The grid is a single tab stop. Arrow keys move within it, and a click on a cell filters the results to that cell.

function findNeighbor(tile, key) {
  const cell = tile.closest("td");
  const rows = () => [...$("#grid").rows].filter((row) => row.checkVisibility());
  const isAcross = key === "ArrowLeft" || key === "ArrowRight";
  const line = isAcross ? rows().flatMap((row) => [...row.cells]) : rows().map((row) => row.cells[cell.cellIndex]);
  const tiles = line.map((other) => other && $("a.tile", other)).filter(Boolean);
  return tiles[tiles.indexOf(tile) + (key === "ArrowRight" || key === "ArrowDown" ? 1 : -1)];
}

function showFindings(event) {
  event.preventDefault();
  $("#findings").focus({ preventScroll: true });
  $("#findings").scrollIntoView();
}

function setUpGrid() {
  const grid = $("#grid");
  const tiles = grid.querySelectorAll("a.tile");
  tiles.forEach((tile, index) => (tile.tabIndex = index ? -1 : 0));
  grid.onkeydown = (event) => {
    if (!event.key.startsWith("Arrow") || event.altKey || event.metaKey || !event.target.matches("a.tile")) return;
    event.preventDefault();
    findNeighbor(event.target, event.key)?.focus();
  };
  grid.onclick = (event) => {
    const tile = event.target.closest("a.tile");
    if (!tile) return;
    setFilters({ ...tile.closest("tr").dataset, ...tile.closest("td").dataset });
    updateView();
    showFindings(event);
  };
  $(".skip").onclick = showFindings;
}

function setUpTheme() {
  const [toggle, system] = [$("#theme"), matchMedia("(prefers-color-scheme: dark)")];
  const set = (isDark) => {
    document.documentElement.dataset.theme = isDark ? "dark" : "light";
    toggle.ariaPressed = isDark;
  };
  toggle.onclick = () => set(toggle.ariaPressed !== "true");
  system.onchange = () => set(system.matches);
  set(system.matches);
  toggle.hidden = false;
}

setUpTheme();
setUpFilters();
setUpGrid();
document.querySelectorAll(".live").forEach((node) => (node.hidden = false));
readUrlFilters();
