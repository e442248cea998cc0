// The official TypeScript SDK's client gets access by OAuth, knowing only the address of /mcp.

import assert from "node:assert/strict";
import { createServer } from "node:http";
import { after, test } from "node:test";

import { UnauthorizedError } from "@modelcontextprotocol/sdk/client/auth.js";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import type { Page } from "playwright-core";

import { admin, createMember, type Member } from "./admin.ts";
import { follow, newPage, startBrowser } from "./browser.ts";
import { call } from "./call.ts";
import { MemoryAuthProvider } from "./oauth-client.ts";
import { listen, startCallboard } from "./server.ts";

const [server, browser] = await Promise.all([startCallboard(), startBrowser()]);
const endpoint = new URL("/mcp", server.url);

// The client's redirect URI is on another origin, which the consent page's security policy must allow.
const callback = createServer((_, reply) => reply.end("You can close this page."));
const redirectUrl = new URL("/callback", await listen(callback));
after(() => callback.close().closeAllConnections());

const newClient = () => new Client({ name: "callboard-client-checks", version: "1" });
const newTransport = (authProvider: MemoryAuthProvider) => new StreamableHTTPClientTransport(endpoint, { authProvider });

/** Lets a new client discover the server and register, and signs the member in as far as the consent page. */
async function openConsent(page: Page, member: Member): Promise<MemoryAuthProvider> {
  const auth = new MemoryAuthProvider("TypeScript SDK", redirectUrl);
  await assert.rejects(newClient().connect(newTransport(auth)), UnauthorizedError);
  assert.equal(auth.authorizationUrls.length, 1);

  await page.goto(auth.authorizationUrls[0].href);
  await page.fill("[name=secret]", member.personalKey);
  assert.equal(await follow(page, "form.login button"), 200);
  const shown = await page.innerText("#consent");
  for (const text of ["TypeScript SDK", redirectUrl.href, member.email]) {
    assert(shown.includes(text), `the consent page lacks ${text}: ${shown}`);
  }
  return auth;
}

/** Answers the consent page, and returns the query with which the browser comes back to the client. */
async function answer(page: Page, auth: MemoryAuthProvider, decision: "allow" | "deny"): Promise<URLSearchParams> {
  await follow(page, `[name=decision][value=${decision}]`);
  const { origin, pathname, searchParams } = new URL(page.url());
  assert.equal(origin + pathname, redirectUrl.href);
  assert.deepEqual([searchParams.get("state"), searchParams.get("iss")], [auth.state(), server.url.origin]);
  return searchParams;
}

/** Allows access to the member's project, and connects with the tokens that the code is exchanged for. */
async function allow(page: Page, auth: MemoryAuthProvider, member: Member, access: "full" | "read"): Promise<Client> {
  await page.selectOption("[name=project_id]", member.projectId);
  await page.selectOption("[name=access]", access);
  const code = (await answer(page, auth, "allow")).get("code");
  assert(code);
  const transport = newTransport(auth);
  await transport.finishAuth(code);
  const client = newClient();
  await client.connect(transport);
  return client;
}

async function canWrite(client: Client): Promise<boolean> {
  const { tools } = await client.listTools();
  return tools.some((tool) => tool.name === "triage_update");
}

test("the TypeScript SDK registers, gets consent, calls a tool, refreshes, and loses a revoked grant", async (t) => {
  const member = await createMember(server, "full", "dana@example.com");
  const page = await newPage(t, browser);
  const auth = await openConsent(page, member);
  const client = await allow(page, auth, member, "full");
  t.after(() => client.close());

  const { body: identity } = await call(client, "whoami");
  assert.deepEqual([identity.project_name, identity.user_email, identity.role], ["full", member.email, "editor"]);
  assert(await canWrite(client));

  // The SDK refreshes when a call gets a 401, as it does once the access token has expired.
  const first = auth.tokens();
  const session = client.transport?.sessionId;
  assert(first && session);
  auth.saveTokens({ ...first, access_token: "expired" });
  assert.equal((await call(client, "whoami")).body.user_email, member.email);
  assert.notEqual(auth.tokens()?.access_token, first.access_token);
  assert.notEqual(auth.tokens()?.refresh_token, first.refresh_token);
  assert.equal(client.transport?.sessionId, session, "the session outlives the refresh");
  assert.equal(auth.authorizationUrls.length, 1, "a refresh needs no consent");

  const grants = await admin<{ items: { id: string }[] }>(server, "GET", `grants?project_id=${member.projectId}`);
  assert.equal(grants.items.length, 1);
  await admin(server, "DELETE", `grants/${grants.items[0].id}`);
  await assert.rejects(call(client, "whoami"), UnauthorizedError);
  assert.equal(auth.tokens(), undefined, "the refresh token is refused with invalid_grant");
  assert(auth.authorizationUrls.length > 1, "the client asks for consent again");
});

test("a client that is allowed only to read gets no tool that writes", async (t) => {
  const member = await createMember(server, "read-only", "eli@example.com");
  const page = await newPage(t, browser);
  const auth = await openConsent(page, member);
  const client = await allow(page, auth, member, "read");
  t.after(() => client.close());

  assert.equal(auth.tokens()?.scope, "mcp:read");
  assert.equal((await call(client, "whoami")).body.project_name, "read-only");
  assert(!(await canWrite(client)));
});

test("a client that is denied gets access_denied and no code", async (t) => {
  const page = await newPage(t, browser);
  const auth = await openConsent(page, await createMember(server, "denied", "fay@example.com"));
  const query = await answer(page, auth, "deny");
  assert.deepEqual([query.get("error"), query.get("code")], ["access_denied", null]);
});
