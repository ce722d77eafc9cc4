// Tests of the HTML report in a browser. `.ci/browser` runs this.

import assert from "node:assert/strict";
import { statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { MCPROOF, closeBrowser, readCounts, directory, buildLargeRun, computeMinimumContrast, openPage, runAndGetPage, renderRun } from "./support.js";

after(closeBrowser);

const fixture = (fault) => ["--timeout", "20s", "--", MCPROOF, "fixture", ...(fault ? ["--fault", fault] : [])];
const real = runAndGetPage("check", "--only", "prompts/*", ...fixture("prompt-has-system-role"));
const hosts = runAndGetPage("hosts", "--host", "claude-code", "--host", "codex", ...fixture("property-name-has-brackets"));
const allHosts = runAndGetPage("hosts", ...fixture("property-schema-is-true"));
const small = renderRun(buildLargeRun(2000));
const focused = (page) => page.evaluate(() => document.activeElement.name || document.activeElement.textContent.trim());

const HOSTILE = `</script></noscript></style></title><!--<script>alert(1)</script><img src=x onerror=alert(2)>"'&amp;${"w".repeat(200)}`;
const hostile = (() => {
  const [text, cell] = [HOSTILE, { target: HOSTILE, revision: "2025-11-25", transport: "stdio" }];
  const pair = { heads: [text, text], rows: [{ left: text, right: text, marked: true }] };
  const findings = [{ subject: text, path: text, expected: text, observed: text, traffic: [text], pair }];
  const failure = { title: text, rule: text, link: "javascript:alert(3)", fix: text, rerun: text, findings };
  const pin = { package: text, sdk: text, runtime: text, runtime_version: text, tree: text };
  const rule = { cause: text, effect: "dropped", reason: text, fix: text, evidence: "run", source: text };
  const tool = { name: text, effect: "dropped", reasons: [text], findings: [{ rule: 0, loss: true, locations: [{ path: text, detail: text }] }] };
  const host = { host: text, name: text, version: text, evidence: "run", kind: "host", rules: [rule], tools: [tool] };
  return renderRun({
    hosts: [{ ...host, target: cell.target, revision: cell.revision, live: { outcome: "blocked", cause: text } }],
    cells: [{ ...cell, server: { name: text, version: text }, sdk: text, pin, behaviour: text, connections: 1 }],
    startup: { kind: "closed-port", detail: text, stderr: text },
    changes: [{ severity: "breaking", subject: text, path: text, reason: text, revisions: [cell.revision] }],
    stale: [text],
    notes: [text],
    partial: [{ only: text }],
    results: [{ ...cell, check: text, level: "must", outcome: "failed", message: text, failure }],
  });
})();

test("a real failure comes first, with its rule, traffic, fix and command", async (t) => {
  const page = await openPage(t, real, { permissions: ["clipboard-read", "clipboard-write"] });
  assert.equal(await page.locator("h1").innerText(), "Failed");
  assert.match(await page.locator("header").innerText(), /Partial run: only \d+ of \d+ checks/);
  assert.equal(await page.locator("h2:visible").first().innerText(), "Failures 1");
  assert.match(await page.locator("#first-fix").innerText(), /^Fix first: prompts\/message-role/);
  const card = page.locator("#failures details", { hasText: "prompts/message-role" });
  for (const name of ["Rule", "Expected", "Observed", "Traffic", "Fix", "Rerun"]) {
    assert.ok(await card.locator("dt", { hasText: name }).first().isVisible(), name);
  }
  await card.getByRole("button", { name: "2025-03-26 stdio" }).click();
  assert.match(await card.getByRole("link").getAttribute("href"), /^https:.*2025-03-26/);
  await card.getByRole("button", { name: "Copy" }).click();
  await card.getByRole("button", { name: "Copied" }).waitFor();
  assert.match(await page.evaluate(() => navigator.clipboard.readText()), /^mcproof check --only \S+ --revision 2025-03-26/);
});

test("warnings and inherited failures have their own sections, and a check is one finding at any level", async (t) => {
  const run = buildLargeRun(400);
  run.cells = run.cells.filter(({ target }) => target === "alpha").map((cell) => ({ ...cell, sdk: "Example SDK 2" }));
  run.results = run.results.filter(({ target }) => target === "alpha");
  run.results.filter(({ check }) => check === "rows/0").forEach((result) => (result.origin = "sdk"));
  run.results.findLast(({ check }) => check === "rows/10").level = "should";
  const page = await openPage(t, renderRun(run));
  const headings = ["Failures 1", "Warnings 2", "Inherited failures 1", "Not checked", "Compatibility", "Results 200"];
  assert.deepEqual(await page.locator("h2:visible").allInnerTexts(), headings);
  assert.match(await page.locator(".counts").innerText(), /1 failed\s+2 warned\s+1 inherited/);
  assert.match(await page.locator("#inherited summary").innerText(), /rows\/0[^]*Inherited from Example SDK 2/);
});

test("drift, a user's test and a broken start each say what happened", async (t) => {
  runAndGetPage("lock", "--lock", "lock.json", ...fixture());
  writeFileSync(join(directory, "echo.yaml"), "steps: [{call: echo, arguments: {text: hi}, expect: {text: bye}}]");
  for (const [path, selector, expected] of [
    [runAndGetPage("drift", "--lock", "lock.json", ...fixture("tool-lacks-description")), "#changes", /description/],
    [runAndGetPage("test", "echo.yaml", ...fixture()), "#failures", /echo\.yaml:1:\d+: text/],
    [runAndGetPage("check", ...fixture("exits-at-start")), "#startup", /DATABASE_URL/],
  ]) {
    assert.match(await (await openPage(t, path)).locator(selector).innerText(), expected);
  }
});

test("a run of hosts starts with the grid of tools, and shows each loss with its path and rewrite", async (t) => {
  const page = await openPage(t, hosts, { javaScriptEnabled: false });
  assert.equal(await page.locator("h2:visible").first().innerText(), "Hosts");
  assert.deepEqual(await page.locator(".tools thead th").allInnerTexts(), ["Tool", "claude-code", "codex"]);
  assert.match(await page.locator(".tools tbody tr").first().innerText(), /^search\s+X/);
  assert.match(await page.locator(".cause").first().innerText(), /property-name[^]*properties\/filter\[search\][^]*Rename/);
});

for (const javaScriptEnabled of [true, false]) {
  test(`hostile text stays text, ${javaScriptEnabled ? "with" : "without"} JavaScript`, async (t) => {
    const page = await openPage(t, hostile, { javaScriptEnabled });
    const failures = javaScriptEnabled ? ["#failures", "#results"] : ["noscript section"];
    for (const selector of ["header", "#startup", "#grid", "#stale", "#changes", "#notes", "#hosts", ...failures]) {
      assert.ok((await page.locator(selector).innerText()).includes(HOSTILE), selector);
    }
    assert.ok((await page.title()).includes(HOSTILE));
    assert.equal(await page.locator("img, a[href^=javascript]").count(), 0);
    assert.equal(await page.locator("script").count(), 2);
  });
}

test("filters combine, survive a reload, and clear", async (t) => {
  const page = await openPage(t, small);
  assert.deepEqual(await readCounts(page), [40, 2000]);
  for (const [name, value, expected] of [
    ["target", "beta", [20, 1000]],
    ["transport", "stdio", [20, 500]],
    ["revision", "2025-06-18", [20, 100]],
    ["level", "must", [10, 90]],
  ]) {
    await page.selectOption(`[name=${name}]`, value);
    assert.deepEqual(await readCounts(page), expected, name);
  }
  await page.locator("#outcomes label", { hasText: "blocked" }).click();
  assert.deepEqual(await readCounts(page), [0, 10]);
  await page.reload();
  assert.deepEqual(await readCounts(page), [0, 10]);
  await page.getByRole("button", { name: "Clear filters" }).click();
  await page.getByRole("searchbox").fill("TOOLS/CALL alpha.stdio.2026-07-28.11.");
  assert.deepEqual(await readCounts(page), [1, 1]);
  await page.getByRole("searchbox").fill("(no such text");
  assert.equal(await page.locator("#results .empty").innerText(), "No result matches.");
});

test("a large target group is summarized, expands, and filters as one", async (t) => {
  const run = buildLargeRun(200);
  for (const item of [...run.cells, ...run.results].filter(({ target }) => target === "beta")) {
    item.target = `many/${item.transport}-${item.revision}`;
  }
  const page = await openPage(t, renderRun(run));
  assert.equal(await page.locator("#grid tr[data-target]:visible").count(), 4);
  await page.getByLabel("Show the 10 targets of many").check();
  assert.equal(await page.locator("#grid tr[data-target]:visible").count(), 14);
  await page.locator("[data-target='many/*'] a").first().click();
  assert.deepEqual(await readCounts(page), [2, 10]);
});

test("the keyboard reaches the grid, the filters and each failure", async (t) => {
  const page = await openPage(t, small);
  const press = async (...keys) => {
    for (const key of keys) await page.keyboard.press(key);
  };
  await press("Tab");
  assert.equal(await focused(page), "Skip to the failures");
  await press("Tab", "Tab", "ArrowRight", "ArrowDown", "ArrowDown");
  assert.notEqual(await page.evaluate(() => getComputedStyle(document.activeElement).outlineStyle), "none");
  await press("Enter");
  assert.match(page.url(), /#target=beta&revision=2025-03-26&transport=stdio$/);
  await press("Tab");
  assert.equal(await focused(page), "text");
  await press("Tab", "Tab", "Tab", "Tab", "Tab", "ArrowRight", "ArrowRight");
  assert.deepEqual(await readCounts(page), [10, 10]);
  await press("Tab", "Tab", "Enter");
  await page.locator("#warnings details[open] dl").waitFor();
  await press("/", "9", "1");
  assert.deepEqual(await readCounts(page), [1, 1]);
});

test("both themes follow the system, can be switched, and are legible", async (t) => {
  const run = buildLargeRun(200);
  run.results[0].failure.findings[0].excused = true;
  run.results[1].origin = "sdk";
  const paths = [renderRun(run), real, allHosts, hostile];
  for (const [colorScheme, path] of ["light", "dark"].flatMap((scheme) => paths.map((path) => [scheme, path]))) {
    const page = await openPage(t, path, { colorScheme });
    const isDark = () => page.evaluate(() => getComputedStyle(document.documentElement).backgroundColor.match(/\d+/)[0] < 128);
    assert.equal(await isDark(), colorScheme === "dark");
    assert.ok((await page.evaluate(computeMinimumContrast)) >= 4.5, colorScheme);
    await page.getByRole("button", { name: "Dark theme" }).click();
    assert.equal(await isDark(), colorScheme !== "dark");
  }
});

test("nothing is wider than a phone or a small laptop", async (t) => {
  for (const [width, path] of [320, 1000].flatMap((width) => [real, small, allHosts, hostile].map((path) => [width, path]))) {
    const page = await openPage(t, path, { viewport: { width, height: 700 } });
    assert.ok((await page.evaluate(() => document.documentElement.scrollWidth)) <= width, `${width} ${path}`);
  }
});

test("without JavaScript the grid and the failures are still there", async (t) => {
  const page = await openPage(t, real, { javaScriptEnabled: false });
  assert.match(await page.locator("#grid").innerText(), /1 failed/);
  assert.match(await page.locator("noscript section").first().innerText(), /prompts\/message-role[^]*traffic[^]*rerun/);
  assert.equal(await page.locator("#filters").isVisible(), false);
});

// The times are only printed. The test asserts what keeps the page fast: that it renders few elements.
for (const size of process.env.RESULTS?.split(",").map(Number) ?? [20_000]) {
  test(`${size} results are all there, and few are rendered`, async (t) => {
    const path = renderRun(buildLargeRun(size));
    const page = await openPage(t, path);
    const times = await page.evaluate(async () => {
      const painted = () => new Promise((done) => requestAnimationFrame(() => setTimeout(() => done(performance.now()))));
      const [opened, box] = [await painted(), document.querySelector("[name=text]")];
      box.value = "a result";
      box.dispatchEvent(new Event("input", { bubbles: true }));
      return [opened, (await painted()) - opened].map(Math.round);
    });
    t.diagnostic(`${(statSync(path).size / 1e6).toFixed(1)} MB, opened in ${times[0]} ms, searched in ${times[1]} ms`);
    await page.getByRole("searchbox").fill("");
    assert.deepEqual(await readCounts(page), [size / 50, size]);
    assert.ok((await page.locator("body *").count()) < 3000);
    await page.locator("#failures .more").click();
    assert.equal(await page.locator("#failures details").count(), 100);
    await page.getByRole("searchbox").fill(`beta.streamable-http.2026-07-28.${size / 20 - 9}.`);
    assert.deepEqual(await readCounts(page), [1, 1]);
  });
}
