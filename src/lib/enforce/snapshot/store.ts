import { existsSync, mkdirSync, readdirSync, readFileSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { constants, zstdCompressSync, zstdDecompressSync } from "node:zlib";
import { Refusal } from "../../base/errors.ts";
import type { Home } from "../../client/home.ts";
import { readJsonIfPresent, writePrivateFile, writePrivateJson } from "../../files/private-files.ts";
import { projectStateFolder } from "../sandbox/project-state.ts";
import type { OuterRepository } from "./checkouts.ts";
import { Lock } from "./lock.ts";
import type { State } from "./state.ts";

const SUBFOLDER = "snapshots";
const ZSTD = { params: { [constants.ZSTD_c_compressionLevel]: 1, [constants.ZSTD_c_checksumFlag]: 1 } };

export interface Place {
  folder: string;
  outer?: OuterRepository | undefined;
}

/** A run or an undo, with the names of the folder's states on either side of it. */
export interface Recording extends Place {
  /** Its file. These sort by time. */
  name: string;
  kind: "run" | "undo";
  /** A run's sessions. An undo has an id of its own. */
  ids: string[];
  startedAt: number;
  /** No other run was going in the folder when it started. */
  alone: boolean;
  /** Its first state may hold what another run planted. See `guarded.ts`. */
  unsettled: boolean;
  before: string;
  after?: string;
}

export interface NamedState {
  name: string;
  state: State;
}

export const nameState = (state: State): NamedState => ({ name: `${crypto.randomUUID()}.json.zst`, state });

const namesIn = (folder: string): string[] =>
  existsSync(folder) ? readdirSync(folder).filter((name) => !name.startsWith(".")) : [];

/**
 * One working folder's snapshots. `git/` is a bare repository that holds each file's bytes as a blob. `states/`
 * lists the files, since a git tree has no room for modes, empty folders or `.git`. `runs/` has the recordings.
 */
export class Store {
  readonly home: Home;
  readonly #root: string;

  private constructor(home: Home, root: string) {
    this.home = home;
    this.#root = root;
  }

  static of(home: Home, folder: string): Store {
    const root = join(projectStateFolder(home, folder), SUBFOLDER);
    mkdirSync(root, { recursive: true, mode: 0o700 });
    return new Store(home, root);
  }

  static all(home: Home): Store[] {
    return namesIn(home.path("projects"))
      .sort()
      .map((project) => home.path("projects", project, SUBFOLDER))
      .filter((root) => existsSync(root))
      .map((root) => new Store(home, root));
  }

  path(...parts: string[]): string {
    return join(this.#root, ...parts);
  }

  /** The repository's path. It is made here, since two runs that start together would race in `git init`. */
  repository(): string {
    for (const part of ["objects/pack", "refs"])
      mkdirSync(this.path("git", part), { recursive: true, mode: 0o700 });
    if (!existsSync(this.path("git/HEAD")))
      writePrivateFile(this.path("git/HEAD"), "ref: refs/heads/unused\n");
    return realpathSync(this.path("git"));
  }

  lock(): Lock {
    return new Lock(this.path("lock"));
  }

  names(part: "runs" | "states"): string[] {
    return namesIn(this.path(part)).sort();
  }

  recording(name: string): Recording | undefined {
    try {
      return readJsonIfPresent<Recording>(this.path("runs", name));
    } catch {
      // Every run looks at the recordings of all folders, so a damaged one must not stop them.
      return undefined;
    }
  }

  lastRecording(): Recording | undefined {
    const name = this.names("runs").at(-1);
    return name === undefined ? undefined : this.recording(name);
  }

  /** Oldest first. */
  recordings(): Recording[] {
    return this.names("runs").flatMap((name) => this.recording(name) ?? []);
  }

  begin(fields: Omit<Recording, "name" | "startedAt">): Recording {
    const startedAt = Date.now();
    return { name: `${startedAt}-${crypto.randomUUID()}.json`, startedAt, ...fields };
  }

  write(recording: Recording): void {
    writePrivateJson(this.path("runs", recording.name), recording);
  }

  /** A run names its first state before that is saved, so a recording may name one that is not there. */
  hasState(name: string): boolean {
    return existsSync(this.path("states", name));
  }

  state(name: string): State {
    if (!this.hasState(name))
      throw new Refusal(
        "not_found",
        "This run's snapshot is not complete. If the run has just started, try again in a moment. Otherwise the saving failed or was cut short, and the run cannot be undone.",
      );
    return new Map(JSON.parse(zstdDecompressSync(readFileSync(this.path("states", name))).toString()));
  }

  addState({ name, state }: NamedState): void {
    writePrivateFile(this.path("states", name), zstdCompressSync(JSON.stringify([...state]), ZSTD));
  }

  /** The newest state, which spares reading the files that have not changed since. */
  latest(): NamedState | undefined {
    try {
      const recording = this.lastRecording();
      const name = recording?.after ?? recording?.before;
      return name === undefined ? undefined : { name, state: this.state(name) };
    } catch {
      // A damaged one must not keep every later snapshot from being taken.
      return undefined;
    }
  }
}
