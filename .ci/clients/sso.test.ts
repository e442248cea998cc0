// Single sign-on to the console, in Chromium, through a real OpenID Connect provider.

import assert from "node:assert/strict";
import { test } from "node:test";

import type { Page } from "playwright-core";

import { createMember } from "./admin.ts";
import { follow, newPage, startBrowser } from "./browser.ts";
import { type Account, startIdentityProvider } from "./identity-provider.ts";
import { startCallboard } from "./server.ts";

const provider = await startIdentityProvider();
const [server, browser] = await Promise.all([startCallboard(...provider.flags), startBrowser()]);
const callback = new URL("/console/login/callback", server.url);
provider.serve(callback);

const { email, projectId } = await createMember(server, "checkout", "dana@example.com");
const dana: Account = { email, verified: true };
const tracesPage = new URL(`/console/p/${projectId}/traces`, server.url).href;

/** Asks for a page of the console, and chooses single sign-on, which leads to the provider's login form. */
async function begin(page: Page): Promise<void> {
  await page.goto(tracesPage);
  assert.equal(await follow(page, "#sso"), 200);
}

/** Signs in at the provider, and returns the status of the console's page that this leads to. */
async function finish(page: Page, account: Account): Promise<number | undefined> {
  await page.fill("[name=login]", provider.addAccount(account));
  return follow(page, "button");
}

/** Checks that the page gives a reason for refusing a sign-in, and that the browser is not signed in. */
async function assertRefused(page: Page, status: number | undefined, reason: RegExp): Promise<void> {
  assert.equal(status, 403);
  assert.match(await page.innerText("[role=alert]"), reason);
  const reply = await page.request.get(tracesPage);
  assert.equal(new URL(reply.url()).pathname, "/console/login");
}

const accepted: Record<string, Account> = {
  "a verified address from the UserInfo endpoint": dana,
  // This also shows that a token that was signed again is refused below only for its claims.
  "a verified address in the ID token": {
    email: "unused@example.com",
    verified: false,
    idTokenClaims: { email: "Dana@Example.com", email_verified: true },
  },
};

for (const [name, account] of Object.entries(accepted)) {
  test(`single sign-on accepts ${name}, and leads to the page that was asked for`, async (t) => {
    const page = await newPage(t, browser);
    await begin(page);
    assert.equal(await finish(page, account), 200);
    assert.equal(page.url(), tracesPage);
    assert((await page.textContent("body"))?.includes(email), "the page names the member");
  });
}

const anHourAgo = Math.floor(Date.now() / 1000) - 3600;
const refused: Record<string, [Account, RegExp]> = {
  "an unverified address": [{ email, verified: false }, /has not verified your email address/],
  "a non-member": [{ email: "eli@example.com", verified: true }, /eli@example\.com is not a member/],
  "a wrong audience": [{ ...dana, idTokenClaims: { aud: "another-client" } }, /answer was not valid/],
  "an expired token": [{ ...dana, idTokenClaims: { iat: anHourAgo - 600, exp: anHourAgo } }, /answer was not valid/],
  "another sign-in's nonce": [{ ...dana, idTokenClaims: { nonce: "another" } }, /answer was not valid/],
};

for (const [name, [account, reason]] of Object.entries(refused)) {
  test(`single sign-on refuses ${name}`, async (t) => {
    const page = await newPage(t, browser);
    await begin(page);
    await assertRefused(page, await finish(page, account), reason);
  });
}

test("single sign-on refuses a replayed state", async (t) => {
  const page = await newPage(t, browser);
  const authorization = page.waitForRequest((request) => new URL(request.url()).searchParams.has("code_challenge"));
  await begin(page);
  const cookiesOfAttempt = await page.context().cookies();
  const answer = page.waitForRequest((request) => request.url().startsWith(callback.href));
  assert.equal(await finish(page, dana), 200);
  const [authorizationUrl, answerUrl] = [(await authorization).url(), (await answer).url()];
  const stale = /has expired, or was started in another browser/;

  await t.test("in a browser that has begun no sign-in", async () => {
    await page.context().clearCookies();
    await assertRefused(page, (await page.goto(answerUrl))?.status(), stale);
  });

  await t.test("in a browser that has begun another sign-in", async () => {
    await page.context().clearCookies();
    await begin(page);
    await assertRefused(page, (await page.goto(answerUrl))?.status(), stale);
  });

  // The provider has no objection to this one, so only Callboard's own record of the state can refuse it.
  await t.test("with a copy of its cookie and a new code", async () => {
    await page.context().clearCookies();
    await page.context().addCookies(cookiesOfAttempt);
    await page.goto(authorizationUrl);
    await assertRefused(page, await finish(page, dana), stale);
  });
});
