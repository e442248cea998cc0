// Runs headless Chromium, until the test file ends.

import assert from "node:assert/strict";
import { after, type TestContext } from "node:test";

import { type Browser, chromium, type Page } from "playwright-core";

export async function startBrowser(): Promise<Browser> {
  const executablePath = process.env.CHROMIUM;
  assert(executablePath, "CHROMIUM is not set: start these checks with ./run");
  const browser = await chromium.launch({ executablePath, args: ["--disable-gpu"] });
  after(() => browser.close());
  return browser;
}

/** Opens a page that shares no cookies with any other, until the test ends. */
export async function newPage(t: TestContext, browser: Browser): Promise<Page> {
  const page = await browser.newPage();
  t.after(() => page.close());
  return page;
}

/** Clicks an element, and returns the HTTP status of the page that it leads to, after any redirects. */
export async function follow(page: Page, selector: string): Promise<number | undefined> {
  const [response] = await Promise.all([page.waitForNavigation(), page.click(selector)]);
  return response?.status();
}
