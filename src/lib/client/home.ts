import { existsSync, readdirSync, rmSync, statSync } from "node:fs";
import { join, resolve, sep } from "node:path";
import envPaths from "env-paths";
import { Refusal } from "../base/errors.ts";
import {
  readJsonIfPresent,
  readTextIfPresent,
  writePrivateFile,
  writePrivateJson,
} from "../files/private-files.ts";
import { NAME } from "../protocol/model/names.ts";

/** What a home knows of one plane. */
export interface ProfileRecord {
  url: string;
  gateway_url: string;
  person: string;
  /** The plane's keys, as pinned at login. */
  plane_key: string;
  plane_fingerprint: string;
  seal_key: string;
  workspaces: { id: string; name: string }[];
  /** Where the login token is; absent when logged out. */
  token_store?: "keychain" | "file" | undefined;
  /** The plane's data folder, if `init` made it from this home. */
  data?: string | undefined;
  ca_file?: string | undefined;
}

const DEFAULT_PROFILE = "default";
const DATA_FOLDERS_FILE = "data-folders.json";

/** One person's folder. Two homes share nothing. */
export class Home {
  readonly folder = resolve(process.env.OUTTURN_HOME || envPaths("outturn", { suffix: "" }).config);

  path(...parts: string[]): string {
    return join(this.folder, ...parts);
  }

  /** The named profile, or the one in use. */
  profile(name?: string): Profile {
    const chosen = (name ?? readTextIfPresent(this.path("profile"))?.trim() ?? DEFAULT_PROFILE).toLowerCase();
    if (!NAME.test(chosen))
      throw new Refusal("invalid_input", "A profile's name is letters, digits, dots and dashes.");
    return new Profile(chosen, this.path("profiles", chosen));
  }

  profiles(): Profile[] {
    const names = existsSync(this.path("profiles")) ? readdirSync(this.path("profiles")) : [];
    return names
      .filter((name) => NAME.test(name))
      .map((name) => this.profile(name))
      .filter((profile) => profile.find());
  }

  /** The data folders that this home has made or started a plane in. Some may be gone by now. */
  dataFolders(): string[] {
    const noted = readJsonIfPresent<string[]>(this.path(DATA_FOLDERS_FILE)) ?? [];
    return [...new Set([...noted, ...this.profiles().flatMap((profile) => profile.read().data ?? [])])];
  }

  /** Lets the hook keep searches out of a data folder that no profile names. With no home there is no hook. */
  rememberDataFolder(folder: string): void {
    // Under sudo the file would become root's, and the home's owner could not read it.
    const isOwn = statSync(this.folder, { throwIfNoEntry: false })?.uid === (process.getuid?.() ?? 0);
    if (!isOwn || folder.startsWith(this.folder + sep)) return;
    const known = this.dataFolders();
    if (!known.includes(folder)) writePrivateJson(this.path(DATA_FOLDERS_FILE), [...known, folder]);
  }

  use(profile: Profile): void {
    writePrivateFile(this.path("profile"), `${profile.name}\n`);
  }
}

/** The folder that holds a home's files for one plane. */
export class Profile {
  readonly name: string;
  readonly folder: string;
  #record: ProfileRecord | undefined;

  constructor(name: string, folder: string) {
    this.name = name;
    this.folder = folder;
  }

  path(...parts: string[]): string {
    return join(this.folder, ...parts);
  }

  find(): ProfileRecord | undefined {
    this.#record ??= readJsonIfPresent<ProfileRecord>(this.path("profile.json"));
    return this.#record;
  }

  read(): ProfileRecord {
    const record = this.find();
    if (record) return record;
    throw new Refusal(
      "not_logged_in",
      `${this.name === DEFAULT_PROFILE ? "No plane is set up here" : `There is no profile ${this.name}`}. ` +
        "Join a plane with `outturn login URL --name NAME`, or start your own with `outturn init --name NAME`.",
    );
  }

  save(record: ProfileRecord): void {
    writePrivateJson(this.path("profile.json"), record);
    this.#record = record;
  }

  remove(): void {
    rmSync(this.folder, { recursive: true, force: true });
    this.#record = undefined;
  }
}
