import { join } from "node:path";
import { armor, Encrypter } from "age-encryption";
import { ApiClient } from "../../src/lib/client/api-client.ts";
import { Profile } from "../../src/lib/client/home.ts";
import { handshakeWithPlane, logIn } from "../../src/lib/client/login.ts";
import { readFreezeToken, readLoginToken } from "../../src/lib/client/saved-tokens.ts";
import { publicKeyOf } from "../../src/lib/crypto/ssh-keys.ts";
import { signSshsig } from "../../src/lib/crypto/sshsig.ts";
import { writePrivateFile } from "../../src/lib/files/private-files.ts";
import { signDecision } from "../../src/lib/protocol/formats/statement.ts";
import { outturn, scratchFolder, startOutturn } from "./command.js";
import { newKeyPair } from "./key-pair.js";
import { openTerminal } from "./terminal.js";

export const PASSPHRASE = "correct horse";

export function newKey() {
  const { privateKey } = newKeyPair("ed25519");
  return { privateKey, ...publicKeyOf(privateKey), sign: async (message) => signSshsig(privateKey, message) };
}

/**
 * Someone with a home and a key. `run`, `json`, `signed` and `terminal` use the real command.
 * `call`, `change` and `decision` use the API directly, which is quicker for setting a scene.
 */
export class Person {
  home = scratchFolder();
  key = newKey();
  profile = new Profile("default", join(this.home, "profiles", "default"));
  passphraseFile = join(this.home, "passphrase.txt");

  static async create(name) {
    const person = Object.assign(new Person(), { name });
    // A key file says how hard its passphrase is to try, so a test's can be cheap.
    const encrypter = new Encrypter();
    encrypter.setPassphrase(PASSPHRASE);
    encrypter.setScryptWorkFactor(2);
    const pem = person.key.privateKey.export({ format: "pem", type: "pkcs8" });
    writePrivateFile(join(person.home, "key.age"), armor.encode(await encrypter.encrypt(pem)));
    writePrivateFile(join(person.home, "key.pub"), person.key.line);
    writePrivateFile(person.passphraseFile, PASSPHRASE);
    return person;
  }

  async logIn(plane) {
    this.plane = plane;
    const greeting = await handshakeWithPlane({ url: plane.url, pinned: plane.fingerprint });
    await logIn(this.profile, greeting, this.name, this.key.sign, "file");
    this.token = await readLoginToken(this.profile);
    this.freezeToken = readFreezeToken(this.profile);
    return this;
  }

  #inHome({ env, ...options } = {}) {
    return { cwd: this.home, ...options, env: { OUTTURN_HOME: this.home, ...env } };
  }

  run(words, options) {
    return outturn(words, this.#inHome(options));
  }

  start(words, options) {
    return startOutturn(words, this.#inHome(options));
  }

  terminal(words, options) {
    return openTerminal(words, this.#inHome(options));
  }

  /** The JSON result of a command that must succeed. */
  async json(words, options) {
    const result = await this.run([...words, "--json"], options);
    if (result.status !== 0)
      throw new Error(`outturn ${words.join(" ")} exited ${result.status}: ${result.stderr}`);
    return result.json;
  }

  /** The same, for a command that signs. */
  signed(words, options) {
    return this.json([...words, "--passphrase-file", this.passphraseFile], options);
  }

  /** A route by its key, such as `GET /v1/agents/{name}`. A refusal is thrown, with its `code`. */
  call(key, { workspace, token = this.token, ...options } = {}) {
    return new ApiClient({ url: this.plane.url, token, workspace }).call(key, options);
  }

  /** The body of a signed decision on a subject. `altered` overrides parts of the statement. */
  async decision({ id, hash, expires_at }, kind = "confirm", altered = {}, key = this.key) {
    const statement = {
      plane: this.plane.fingerprint,
      kind,
      subject: id,
      hash,
      person: this.name,
      expires_at,
    };
    return { hash, signature: await signDecision({ ...statement, ...altered }, key.sign) };
  }

  async propose(kind, request, options) {
    return (await this.call("POST /v1/proposals", { body: { kind, request }, ...options })).proposal;
  }

  async confirm(proposal) {
    const [params, body] = [{ id: proposal.id }, await this.decision(proposal)];
    return this.call("POST /v1/proposals/{id}/confirm", {
      params,
      body,
      workspace: proposal.workspace ?? undefined,
    });
  }

  /** Proposes a change and signs it, with `cosigners` while it needs more. Gives its result. */
  async change(kind, request, { cosigners = [], ...options } = {}) {
    const proposal = await this.propose(kind, request, options);
    if (proposal === null) return undefined;
    for (const person of [this, ...cosigners]) {
      const { state, result } = await person.confirm(proposal);
      if (state === "confirmed") return result;
    }
    throw new Error(`${kind} needs more signatures`);
  }

  freeze(body = { scope: "global" }, options) {
    return this.call("POST /v1/freezes", { body, ...options });
  }

  async vote({ id, workspace }) {
    const where = { params: { id }, workspace: workspace ?? undefined };
    const { lift } = await this.call("GET /v1/freezes/{id}", where);
    return this.call("POST /v1/freezes/{id}/approve-lift", {
      ...where,
      body: await this.decision(lift, "lift"),
    });
  }
}
