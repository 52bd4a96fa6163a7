import type { Effect } from "../../protocol/model/effect.ts";
import type { SubjectRow } from "../../store/tables/signing.ts";
import type { Reader, Tx } from "../../store/transaction.ts";

/**
 * A subject's request and effect, as JSON. A long string, such as a gated call's body, is kept once for
 * both and in pieces, so that storing or reading it is no single step that a freeze must wait for.
 */

/** Longer than any seal, so that wiping one from `subject_bodies` leaves no copy. */
const PIECE_LENGTH = 256 * 1024;

/** The key that replaces a long string in the JSON, with the range of its pieces as its value. No key from outside holds a NUL. */
const PIECES_KEY = "\0pieces";

export async function storeBody(tx: Tx, subject_id: string, request: unknown, effect: Effect): Promise<void> {
  const [pieces, ranges] = [[] as string[], new Map<string, number[]>()];
  const inPieces = (_key: string, value: unknown) => {
    if (typeof value !== "string" || value.length <= PIECE_LENGTH) return value;
    if (!ranges.has(value)) {
      const first = pieces.length;
      for (let at = 0; at < value.length; at += PIECE_LENGTH) pieces.push(value.slice(at, at + PIECE_LENGTH));
      ranges.set(value, [first, pieces.length]);
    }
    return { [PIECES_KEY]: ranges.get(value) };
  };
  const body = { request: JSON.stringify(request, inPieces), effect: JSON.stringify(effect, inPieces) };
  await tx.db
    .insertInto("subject_bodies")
    .values({ subject_id, ...body })
    .onConflict((conflict) => conflict.column("subject_id").doUpdateSet(body))
    .execute();
  for (const [number, piece] of pieces.entries()) {
    const json = JSON.stringify(piece);
    await tx.db
      .insertInto("subject_pieces")
      .values({ subject_id, number, json })
      .onConflict((conflict) =>
        conflict
          .columns(["subject_id", "number"])
          .doUpdateSet({ json })
          .where("subject_pieces.json", "!=", json),
      )
      .execute();
  }
}

async function bodyPart(reader: Reader, { id }: SubjectRow, part: "request" | "effect") {
  const { [part]: text } = await reader.db
    .selectFrom("subject_bodies")
    .select(part)
    .where("subject_id", "=", id)
    .executeTakeFirstOrThrow();
  if (!text.includes(JSON.stringify(PIECES_KEY))) return JSON.parse(text);
  const pieces: string[] = [];
  for (;;) {
    const [piece] = await reader.longRead(
      reader.db
        .selectFrom("subject_pieces")
        .select("json")
        .where(({ and }) => and({ subject_id: id, number: pieces.length })),
    );
    if (!piece) break;
    pieces.push(JSON.parse(piece.json));
  }
  return JSON.parse(text, (_key, value) =>
    value?.[PIECES_KEY] ? pieces.slice(...value[PIECES_KEY]).join("") : value,
  );
}

export const requestOf = (reader: Reader, subject: SubjectRow): Promise<unknown> =>
  bodyPart(reader, subject, "request");

export const effectOf = (reader: Reader, subject: SubjectRow): Promise<Effect> =>
  bodyPart(reader, subject, "effect");
