// A repository is saved as plain files. This says what those files mean.
import { runConfined } from "./confined.ts";
import { isInGit } from "./left-out.ts";
import { differingPaths, type Entry, nearest, parentOf, type State } from "./state.ts";
import type { Store } from "./store.ts";

/**
 * - `object`: it is put back if it is lost, and never removed, since later commits may need it.
 * - `trace`: git's notes to itself. It is not listed, and is put back only if nothing changed it since.
 */
export type Role = "ref" | "packed-refs" | "reftable" | "index" | "object" | "trace" | "lock" | "file";

const ROLES: [RegExp, Role][] = [
  [/\.lock$/, "lock"],
  [/^(HEAD$|refs\/)/, "ref"],
  [/^packed-refs$/, "packed-refs"],
  [/^reftable\//, "reftable"],
  [/^index$/, "index"],
  // The list of stashes is a reflog.
  [/^(logs\/refs\/stash|objects\/info\/alternates)$/, "file"],
  [/^(objects\/|lfs\/objects\/|sharedindex\.)/, "object"],
  [
    /^(logs\/|lfs\/|rr-cache\/)|^(ORIG_HEAD|FETCH_HEAD|COMMIT_EDITMSG|AUTO_MERGE|info\/refs|gc\.\w+)$/,
    "trace",
  ],
];

const MAX_REF_BYTES = 4096;
const PACKED_REF = /^([0-9a-f]{40,64}) (refs(?:\/[^./\0- ][^/\0- ]*)+)$/;

/** Ids by ref. A damaged file gives nothing, and is then treated as any other file. */
function parsePackedRefs(text: string): Map<string, string> | undefined {
  const refs = new Map<string, string>();
  const lines = text.replace(/^# pack-refs with:.*\n/, "").split("\n");
  if (lines.pop() !== "") return undefined;
  for (const line of lines) {
    const [, id, name] = PACKED_REF.exec(line) ?? [];
    if (id && name) refs.set(name, id);
    else if (!/^\^[0-9a-f]{40,64}$/.test(line)) return undefined;
  }
  return refs;
}

/** The folders that are a `.git`, or the part of one that belongs to a submodule or a worktree. */
function gitFoldersIn(states: State[]): Set<string> {
  const folders = new Set<string>();
  for (const state of states) {
    for (const path of state.keys()) {
      if (!path.endsWith("/HEAD") || !isInGit(path)) continue;
      const folder = parentOf(path);
      if (/(^|\/)\.git$/.test(folder) || state.has(`${folder}/commondir`)) folders.add(folder);
      else if (folder.startsWith("../") && !state.has(parentOf(folder))) folders.add(folder);
      else if (folder.includes("/modules/") && state.has(`${folder}/objects`)) folders.add(folder);
    }
  }
  return folders;
}

/** The git folder that holds a worktree's branches. */
const commonOf = (folder: string): string => folder.replace(/\/worktrees\/[^/]+$/, "");

/** Several states of one folder, in which refs and indexes compare by what they mean. */
export class Repositories {
  readonly states: State[];
  /** For each state, each repository's packed refs, if they were read. */
  readonly packed: Map<string, Map<string, string>>[];
  readonly #folders: Set<string>;

  private constructor(states: State[]) {
    this.states = states.map((state) => new Map(state));
    this.packed = states.map(() => new Map());
    this.#folders = gitFoldersIn(states);
  }

  /** Reads only the repositories in which the first two states differ. */
  static async read(store: Store, states: [State, State, ...State[]]): Promise<Repositories> {
    const repositories = new Repositories(states);
    await repositories.#interpret(store, differingPaths(states[0], states[1]));
    repositories.#forgetOtherCheckouts();
    return repositories;
  }

  /** The git folder that holds a path, and the path's name and role in it. */
  locate(path: string): { folder?: string; name: string; role: Role } {
    const folder = isInGit(path) ? nearest(parentOf(path), (at) => this.#folders.has(at)) : undefined;
    if (folder === undefined) return { name: path, role: "file" };
    const name = path.slice(folder.length + 1);
    return { folder, name, role: ROLES.find(([pattern]) => pattern.test(name))?.[1] ?? "file" };
  }

  isGitFolder(path: string): boolean {
    return this.#folders.has(path);
  }

  /** Drops what is another checkout's: its files, and its branch. Also an outer repository that some state lacks. */
  #forgetOtherCheckouts(): void {
    const [, after] = this.states as [State, State];
    const headsOf = (folder: string) => this.states.flatMap((state) => state.get(`${folder}/HEAD`) ?? []);
    const branchesOf = (folder: string) =>
      headsOf(folder).flatMap(({ content = "" }) =>
        content.startsWith("ref: refs/") ? content.slice(5) : [],
      );
    const isElsewhere = (folder: string) => headsOf(folder).some(({ elsewhere }) => elsewhere);
    const folders = [...this.#folders];
    const dropped = new Set<string>();
    for (const folder of folders) {
      const common = commonOf(folder);
      if (common.startsWith("../") && !this.states.every((state) => state.has(common))) dropped.add(common);
      // If the run deleted the whole repository, all of it is to come back.
      if (!isElsewhere(folder) || !after.has(`${common}/HEAD`)) continue;
      dropped.add(folder === common ? `${folder}/HEAD` : folder);
      const own = folders
        .filter((other) => commonOf(other) === common && !isElsewhere(other))
        .flatMap(branchesOf);
      for (const branch of branchesOf(folder).filter((name) => !own.includes(name)))
        dropped.add(`${common}/${branch}`).add(`${common}/logs/${branch}`);
    }
    for (const state of dropped.size > 0 ? this.states : [])
      for (const path of state.keys())
        if (isInGit(path) && nearest(path, (at) => dropped.has(at))) state.delete(path);
  }

  async #interpret(store: Store, changed: string[]): Promise<void> {
    const places = changed.map((path) => this.locate(path));
    const withRefs = new Set(
      places.flatMap(({ folder, role }) => ((role === "ref" || role === "packed-refs") && folder) || []),
    );
    const indexPaths = changed.filter((_, at) => places[at]?.role === "index");
    if (withRefs.size + indexPaths.length === 0) return;

    const refFiles = this.states.map((state) =>
      [...state].filter(([path, { type, content, size = 0 }]) => {
        const { folder = "", role } = this.locate(path);
        if (!(withRefs.has(folder) || withRefs.has(commonOf(folder))) || type !== "file" || !content)
          return false;
        return role === "packed-refs" || (role === "ref" && size <= MAX_REF_BYTES);
      }),
    );
    const blobsOf = (entries: (Entry | undefined)[]) => [
      ...new Set(entries.flatMap((entry) => (entry?.type === "file" && entry.content) || [])),
    ];
    const blobs = blobsOf(refFiles.flat().map(([, entry]) => entry));
    // An index that is on one side only has changed, whatever it holds.
    const compared = indexPaths.filter((path) => this.states.filter((state) => state.has(path)).length > 1);
    const indexes = blobsOf(this.states.flatMap((state) => compared.map((path) => state.get(path))));
    const { contents, staged } = await runConfined(store, "read", { blobs, indexes });
    const texts = new Map(blobs.map((blob, at) => [blob, contents[at]?.toString("latin1") ?? ""]));

    for (const [at, state] of this.states.entries()) {
      for (const path of compared) {
        const entry = state.get(path);
        const digest = staged[indexes.indexOf(entry?.content ?? "")];
        if (entry && digest) state.set(path, { ...entry, staged: digest });
      }
      for (const [path, { content = "", elsewhere }] of refFiles[at] ?? []) {
        const { folder = "", role } = this.locate(path);
        const text = texts.get(content) ?? "";
        if (role === "ref")
          state.set(path, { ...refEntry(text.replace(/\n$/, "")), ...(elsewhere && { elsewhere }) });
        const refs = role === "packed-refs" && parsePackedRefs(text);
        if (!refs) continue;
        this.packed[at]?.set(folder, refs);
        state.delete(path);
      }
      for (const [folder, refs] of this.packed[at] ?? []) {
        for (const [name, id] of refs) {
          const loose = state.get(`${folder}/${name}`);
          if (!loose || loose.type === "folder") state.set(`${folder}/${name}`, refEntry(id));
        }
      }
    }
  }
}

export const refEntry = (content: string): Entry => ({ type: "ref", mode: 0, content });
