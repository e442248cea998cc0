// Calls the admin API with the admin token.

import assert from "node:assert/strict";

import type { Callboard } from "./server.ts";

/** Sends a request that must succeed to a path under /admin, and returns the reply's JSON, if it has any. */
export async function admin<Reply>(server: Callboard, method: string, path: string, body?: object): Promise<Reply> {
  const reply = await fetch(new URL(`/admin/${path}`, server.url), {
    method,
    headers: { Authorization: `Bearer ${server.adminToken}`, "Content-Type": "application/json" },
    body: JSON.stringify(body),
  });
  const text = await reply.text();
  assert(reply.ok, `${method} /admin/${path}: HTTP ${reply.status}: ${text}`);
  return text ? JSON.parse(text) : (undefined as Reply);
}

export interface Member {
  email: string;
  orgId: string;
  projectId: string;
  personalKey: string;
}

/** Creates an organization and a project, both with the given name, and an editor of that organization. */
export async function createMember(server: Callboard, name: string, email: string): Promise<Member> {
  const create = (path: string, body: object) => admin<{ id: string; key: string }>(server, "POST", path, body);
  const org = await create("orgs", { name });
  const project = await create("projects", { org_id: org.id, name });
  const member = await create("members", { org_id: org.id, email });
  const { key } = await create("keys", { project_id: project.id, member_id: member.id });
  return { email, orgId: org.id, projectId: project.id, personalKey: key };
}
