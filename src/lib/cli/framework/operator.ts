import { resolve } from "node:path";
import { Refusal } from "../../base/errors.ts";
import { ApiClient, type Connection } from "../../client/api-client.ts";
import { Home, type Profile, type ProfileRecord } from "../../client/home.ts";
import type { KeyFolder } from "../../client/key-file.ts";
import { readFreezeToken, readLoginToken } from "../../client/saved-tokens.ts";
import { planeAddress } from "../../client/transport.ts";

/** Whoever runs a command: their home, and the plane and workspace that flags and environment pick. */
export class Operator {
  readonly home = new Home();
  readonly profile: Profile;
  readonly workspace: string | undefined;
  /** Where the key that signs is: the home, except while it is being replaced. */
  readonly keyFolder: KeyFolder;
  #api: Promise<ApiClient> | undefined;

  constructor(
    flags: { profile?: string | undefined; workspace?: string | undefined },
    keyFolder?: KeyFolder,
  ) {
    this.keyFolder = keyFolder ?? this.home;
    this.profile = this.home.profile(flags.profile);
    this.workspace = flags.workspace?.trim().toLowerCase() || undefined;
  }

  /** The profile's pins, unless the environment points at another plane. */
  get pins(): ProfileRecord | undefined {
    const [record, url] = [this.profile.find(), process.env.OUTTURN_URL];
    return url && planeAddress(url) !== record?.url ? undefined : record;
  }

  get sealKey(): string | undefined {
    return process.env.OUTTURN_SEAL_KEY || this.pins?.seal_key;
  }

  get connection(): Connection {
    const { OUTTURN_URL, OUTTURN_TOKEN, OUTTURN_CA_FILE } = process.env;
    if (OUTTURN_TOKEN && !OUTTURN_URL && !this.profile.find())
      throw new Refusal("not_logged_in", "OUTTURN_TOKEN is set, so set OUTTURN_URL too.");
    const url = OUTTURN_URL || this.profile.read().url;
    const { plane_fingerprint, ca_file } = this.pins ?? {};
    return { url, workspace: this.workspace, pinned: plane_fingerprint, caFile: OUTTURN_CA_FILE || ca_file };
  }

  api(): Promise<ApiClient> {
    this.#api ??= this.#connect(readLoginToken);
    return this.#api;
  }

  /** With the token that can only freeze, which needs no keychain and does not lapse. */
  freezeApi(): Promise<ApiClient> {
    return this.#connect(readFreezeToken);
  }

  dataFolder(flag: string | undefined): string {
    const usual = this.profile.name === "default" ? "plane" : `plane-${this.profile.name}`;
    return resolve(flag ?? this.profile.find()?.data ?? this.home.path(usual));
  }

  async #connect(saved: (profile: Profile) => string | Promise<string>): Promise<ApiClient> {
    const { connection } = this;
    const given = process.env.OUTTURN_TOKEN?.trim();
    // A saved token goes only to the plane that issued it.
    if (!given && !this.pins)
      throw new Refusal("not_logged_in", "OUTTURN_URL is set, so set OUTTURN_TOKEN too.");
    return new ApiClient({ ...connection, token: given || (await saved(this.profile)) });
  }
}
