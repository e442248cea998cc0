// Runs oidc-provider, a certified OpenID Connect provider, on loopback until the test file ends.

import { randomUUID } from "node:crypto";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { text } from "node:stream/consumers";
import { after } from "node:test";

import { decodeJwt, decodeProtectedHeader, exportJWK, generateKeyPair, type JWTPayload, SignJWT } from "jose";
import Provider from "oidc-provider";

import { listen } from "./server.ts";

export interface Account {
  email: string;
  verified: boolean;
  /** Claims that replace those of the account's ID tokens, which are then signed again with the provider's key. */
  idTokenClaims?: JWTPayload;
}

export interface IdentityProvider {
  /** The flags that make `callboard serve` a client of this provider. */
  flags: string[];
  /** Registers that client's redirect URI, and starts to answer requests. */
  serve(redirectUri: URL): void;
  /** Adds an account, and returns the name to type into the field `login` of the provider's page. */
  addAccount(account: Account): string;
}

const clientId = "callboard";
// HTTP Basic authentication of a client must escape these characters.
const clientSecret = "a secret: with+symbols/%";
const loginPath = "/login";

export async function startIdentityProvider(): Promise<IdentityProvider> {
  const server = createServer();
  // To a browser, localhost and Callboard's 127.0.0.1 are different sites, so SameSite applies as in production.
  const issuer = `http://localhost:${(await listen(server)).port}`;
  after(() => server.close().closeAllConnections());

  const accounts = new Map<string, Account>();
  const { privateKey } = await generateKeyPair("RS256", { extractable: true });
  const jwks = { keys: [await exportJWK(privateKey)] };

  function findAccount(_: unknown, accountId: string) {
    const account = accounts.get(accountId);
    if (!account) return undefined;
    return { accountId, claims: () => ({ sub: accountId, email: account.email, email_verified: account.verified }) };
  }

  async function replaceClaims(idToken: string): Promise<string> {
    const claims = decodeJwt(idToken);
    const replacements = accounts.get(claims.sub ?? "")?.idTokenClaims;
    if (!replacements) return idToken;
    const header = { ...decodeProtectedHeader(idToken), alg: "RS256" };
    return new SignJWT({ ...claims, ...replacements }).setProtectedHeader(header).sign(privateKey);
  }

  function serve(redirectUri: URL): void {
    const provider = new Provider(issuer, {
      clients: [{ client_id: clientId, client_secret: clientSecret, redirect_uris: [redirectUri.href] }],
      claims: { email: ["email", "email_verified"] },
      cookies: { keys: [randomUUID()] },
      pkce: { required: () => true },
      ttl: { AccessToken: 600, Grant: 600, IdToken: 600, Interaction: 600, Session: 600 },
      jwks,
      findAccount,
      // The built-in login and error pages load fonts from the internet.
      features: { devInteractions: { enabled: false } },
      interactions: { url: () => loginPath },
      renderError: (context, error) => {
        context.body = error;
      },
    });
    provider.use(async (context, next) => {
      await next();
      const body = context.body as { id_token?: string } | undefined;
      if (body?.id_token) body.id_token = await replaceClaims(body.id_token);
    });
    const endpoints = provider.callback();
    server.on("request", (request, response) =>
      request.url === loginPath ? logIn(provider, request, response) : endpoints(request, response),
    );
  }

  function addAccount(account: Account): string {
    const login = randomUUID();
    accounts.set(login, account);
    return login;
  }

  const flags = ["--oidc-issuer", issuer, "--oidc-client-id", clientId, "--oidc-client-secret", clientSecret];
  return { flags, serve, addAccount };
}

/** Serves the provider's login form. Sending it signs an account in, and consents to the scopes that were asked for. */
async function logIn(provider: Provider, request: IncomingMessage, response: ServerResponse): Promise<void> {
  if (request.method === "GET") {
    response.setHeader("Content-Type", "text/html");
    response.end(`<form method="post"><input name="login"><button>Continue</button></form>`);
    return;
  }
  const accountId = new URLSearchParams(await text(request)).get("login") ?? "";
  const { params } = await provider.interactionDetails(request, response);
  const grant = new provider.Grant({ accountId, clientId });
  grant.addOIDCScope(String(params.scope));
  await provider.interactionFinished(request, response, { login: { accountId }, consent: { grantId: await grant.save() } });
}
