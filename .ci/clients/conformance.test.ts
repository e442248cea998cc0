// The official MCP conformance scenarios that apply to a server with tools and prompts.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { test } from "node:test";
import { promisify } from "node:util";

import { startProxy } from "./proxy.ts";
import { startCallboard } from "./server.ts";

const everyRevision: string[] = ["tools-list", "prompts-list", "server-sse-multiple-streams", "dns-rebinding-protection"];
const scenarios: Record<string, string[]> = {
  "2025-11-25": ["server-initialize", "server-session-lifecycle", "ping", ...everyRevision],
  "2026-07-28": ["http-header-validation", "server-stateless", "caching", ...everyRevision],
};

const url = new URL("/mcp", await startProxy(await startCallboard()));

for (const [revision, names] of Object.entries(scenarios)) {
  for (const name of names) {
    test(`${revision} ${name}`, async (t) => {
      const { stdout } = await promisify(execFile)("node_modules/.bin/conformance", [
        "server",
        `--url=${url}`,
        `--scenario=${name}`,
        `--spec-version=${revision}`,
        "--expected-failures=expected-failures.yml",
      ]).catch((error: Error & { stdout: string }) => assert.fail(error.message + error.stdout));

      // The suite also exits with 0 when it skips a scenario.
      const tally = /Passed: [1-9].*/.exec(stdout);
      assert(tally, `no check passed:\n${stdout}`);
      t.diagnostic(tally[0]);
    });
  }
}
