// Runs the binary under test on a free loopback port, until the test file ends.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { type AddressInfo, createServer, type Server } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

export interface Callboard {
  url: URL;
  /** The key of the first project. */
  key: string;
  adminToken: string;
}

/** Listens on a free loopback port, and returns the server's URL. */
export async function listen(server: Server): Promise<URL> {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return new URL(`http://127.0.0.1:${(server.address() as AddressInfo).port}`);
}

/** Starts `callboard serve` with any further flags, and waits until it is ready. */
export async function startCallboard(...extraFlags: string[]): Promise<Callboard> {
  const binary = process.env.BINARY_UNDER_TEST;
  assert(binary, "BINARY_UNDER_TEST is not set: start these checks with ./run");

  const placeholder = createServer();
  const url = await listen(placeholder);
  await once(placeholder.close(), "close");

  const home = await mkdtemp(join(tmpdir(), "callboard-clients-"));
  const flags = ["--data", "data", "--listen", url.host, "--calls-per-minute", "100000", ...extraFlags];
  const child = spawn(binary, ["serve", ...flags], { cwd: home, env: {}, stdio: ["ignore", "ignore", "inherit"] });
  const exited = once(child, "exit");
  process.on("exit", () => child.kill("SIGKILL"));
  after(async () => {
    child.kill("SIGTERM");
    const [status] = await exited;
    await rm(home, { recursive: true });
    assert.equal(status, 0, "callboard exits with status 0 on SIGTERM");
  });

  const deadline = Date.now() + 30_000;
  while (!(await isReady(url))) {
    assert(child.exitCode === null && Date.now() < deadline, "callboard did not become ready");
    await sleep(20);
  }
  const key = await readFile(join(home, "data", "first-key"), "utf8");
  const adminToken = await readFile(join(home, "data", "admin-token"), "utf8");
  return { url, key: key.trim(), adminToken: adminToken.trim() };
}

function isReady(url: URL): Promise<boolean> {
  return fetch(new URL("/readyz", url)).then(
    (reply) => reply.ok,
    () => false,
  );
}
