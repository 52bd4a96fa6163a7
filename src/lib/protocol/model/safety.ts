/** One thing that a change does to safety, in a sentence that the plane derived. */
export interface SafetyNote {
  /** `notes` is for what a signer must know that neither loosens nor tightens. */
  direction: "loosens" | "tightens" | "notes";
  text: string;
}

/** The changed lines of one file: unified hunks, each line led by `@@`, `+`, `-` or a space. */
export interface FileDiff {
  file: string;
  status: "added" | "changed" | "removed";
  lines: string[];
}

export const loosens = (text: string): SafetyNote => ({ direction: "loosens", text });
export const tightens = (text: string): SafetyNote => ({ direction: "tightens", text });
export const notes = (text: string): SafetyNote => ({ direction: "notes", text });
