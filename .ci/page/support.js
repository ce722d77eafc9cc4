// Shared by the page's tests: saved runs to render, and a browser that records errors, dialogs and requests.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdtempDisposableSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

export const { MCPROOF, CHROMIUM } = process.env;
export const REVISIONS = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"];
const scratch = mkdtempDisposableSync(join(tmpdir(), "mcproof-page-"));
export const directory = scratch.path;
const browser = await chromium.launch({ executablePath: CHROMIUM, args: ["--disable-quic"] });
let pages = 0;

export async function closeBrowser() {
  await browser.close();
  scratch.remove();
}

/** Runs a command of mcproof, and returns the path of its HTML report. */
export function runAndGetPage(command, ...commandArguments) {
  const path = join(directory, `${pages++}.html`);
  const run = spawnSync(MCPROOF, [command, "--html", path, ...commandArguments], { cwd: directory, stdio: ["ignore", "ignore", "pipe"] });
  assert.ok([0, 1, 3].includes(run.status), String(run.stderr));
  return path;
}

export function renderRun(run) {
  writeFileSync(join(directory, "run.json"), JSON.stringify({ format: 1, ...run }));
  return runAndGetPage("report", "run.json");
}

/**
 * Twenty cells: two targets, on two transports, in five revisions. Of each ten checks one fails as a MUST,
 * one fails as a SHOULD, one is blocked, and seven pass.
 */
export function buildLargeRun(size) {
  const cells = ["alpha", "beta"].flatMap((target) =>
    ["stdio", "streamable-http"].flatMap((transport) => REVISIONS.map((revision) => ({ target, transport, revision }))),
  );
  const result = (cell, index) => {
    const outcome = ["failed", "failed", "blocked"][index % 10] ?? "passed";
    const wire = `${cell.target}.${cell.transport}.${cell.revision}.${index}.`;
    const traffic = [`-> {"method":"tools/call","params":{"name":"${wire}"}}`, `<- {"result":{"text":"${wire.repeat(5)}"}}`];
    const findings = [{ subject: `tool-${index}`, expected: "an error", observed: `a result in ${wire}`, traffic }];
    const failure = { title: "It holds", rule: "A rule.", link: "", fix: "Fix it.", rerun: `mcproof ${index}`, findings };
    const [level, message] = [index % 10 === 1 ? "should" : "must", outcome === "passed" ? "" : `${outcome} in ${index}`];
    return { ...cell, check: `rows/${index}`, level, outcome, message, ...(outcome === "failed" && { failure }) };
  };
  return {
    cells: cells.map((cell) => ({ ...cell, behaviour: "", connections: 1 })),
    results: cells.flatMap((cell) => Array.from({ length: size / cells.length }, (_, index) => result(cell, index))),
  };
}

/** The test fails if the page throws, violates its content security policy, opens a dialog or makes a request. */
export async function openPage(test, path, options = {}) {
  const context = await browser.newContext({ viewport: { width: 1280, height: 900 }, offline: true, ...options });
  const page = await context.newPage();
  const address = pathToFileURL(path).href;
  const violations = [];
  page.on("pageerror", (error) => violations.push(String(error)));
  page.on("console", (message) => message.type() === "error" && violations.push(message.text()));
  page.on("dialog", (dialog) => violations.push("a dialog") && dialog.dismiss());
  page.on("request", (request) => request.url().split("#")[0] === address || violations.push(request.url()));
  test.after(async () => {
    await context.close();
    assert.deepEqual(violations, []);
  });
  await page.goto(address);
  return page;
}

/** Returns the numbers of failures and results that match the filters. */
export async function readCounts(page) {
  const failureCounts = (await page.locator(".problems h2 .count").allTextContents()).map(Number);
  const resultCount = Number(await page.locator("#results h2 .count").textContent());
  return [failureCounts.reduce((sum, count) => sum + count), resultCount];
}

/** Returns the lowest WCAG contrast ratio between any visible text and its background. */
export function computeMinimumContrast() {
  const canvas = document.createElement("canvas").getContext("2d", { willReadFrequently: true });
  const luminance = (layers) => {
    for (const colour of layers) Object.assign(canvas, { fillStyle: colour }).fillRect(0, 0, 1, 1);
    const linear = (value) => (value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4);
    const [red, green, blue] = [...canvas.getImageData(0, 0, 1, 1).data].map((byte) => linear(byte / 255));
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05;
  };
  const getBackgrounds = (node) => (node ? [...getBackgrounds(node.parentElement), getComputedStyle(node).backgroundColor] : []);
  const hasText = (node) => [...node.childNodes].some((child) => child.nodeType === Node.TEXT_NODE && child.data.trim());
  const contrast = (node) => {
    const [back, front] = [luminance(getBackgrounds(node)), luminance([getComputedStyle(node).color])];
    return Math.max(back / front, front / back);
  };
  return Math.min(...[...document.body.querySelectorAll("*")].filter((node) => hasText(node) && node.checkVisibility()).map(contrast));
}
