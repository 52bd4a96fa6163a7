import { plural } from "../../lib/base/text.ts";
import {
  asExported,
  chosenItems,
  openBundle,
  planeTime,
  recognizeOrNote,
} from "../../lib/cli/features/offline/review.ts";
import { listFlag, OutturnCommand, requiredArg } from "../../lib/cli/framework/command.ts";
import { drawCard, joinSections } from "../../lib/terminal/card.ts";
import { inert } from "../../lib/terminal/safe-text.ts";
import { stdoutSurface } from "../../lib/terminal/terminal.ts";

export default class OfflineShow extends OutturnCommand<typeof OfflineShow> {
  static override summary = "Check a bundle against the pinned plane, and draw its cards";
  static override examples = ["outturn offline show bundle.txt"];
  static override args = { file: requiredArg("The bundle, or - to scan it") };
  static override flags = { id: listFlag("Only this item", "ID") };

  protected async perform() {
    const bundle = await openBundle(this.operator, this.args.file);
    const shown = chosenItems(bundle, this.flags.id).flatMap((item) => {
      const known = recognizeOrNote(item);
      return known ? [{ item, card: drawCard(known, asExported(item, bundle), stdoutSurface()) }] : [];
    });
    const { url, exported_at } = bundle;
    const heading = `${plural(bundle.items.length, "item")}, signed by the plane at ${url} on ${planeTime(exported_at)}`;
    return {
      json: { url, exported_at, items: shown.map(({ item }) => item), next: null },
      text: joinSections([[inert(heading)], ...shown.map(({ card }) => card)]),
    };
  }
}
