export interface SkillRow {
  workspace_id: string;
  name: string;
  /** The newest. Numbers go on rising after a removal, so none names two sets of files. */
  version: number;
  writes: "on" | "off";
  /** How many writes may be confirmed in chat in a turn. Zero where that is off. */
  chat_per_turn: number;
  /** JSON: its description, hosts and tools. */
  outline: string;
  published_at: number;
  removed_at: number | null;
}

export interface SkillTables {
  skills: SkillRow;
  skill_versions: {
    workspace_id: string;
    name: string;
    version: number;
    files: string;
    /** JSON: the files as they were parsed when a person signed for them. */
    parsed: string;
    published_at: number;
  };
}
