import { plural } from "../../lib/base/text.ts";
import { withExtensionLine } from "../../lib/cli/features/offline/extension-line.ts";
import { chosenItems, openBundle, signItems } from "../../lib/cli/features/offline/review.ts";
import { outputParcels, TRANSFER_FLAGS } from "../../lib/cli/features/offline/transfer.ts";
import { listFlag, OutturnCommand, requiredArg } from "../../lib/cli/framework/command.ts";
import { REVIEW_FLAGS } from "../../lib/cli/signing/sign-subject.ts";
import { checkOutput } from "../../lib/files/output.ts";

export default class OfflineSign extends OutturnCommand<typeof OfflineSign> {
  static override summary = "Read a bundle's cards and sign them, with no network";
  static override description = "Several items go card by card. A script signs one, with --hash.";
  static override examples = [
    "outturn offline sign bundle.txt --out decisions.txt",
    "outturn offline sign - --qr",
    `outturn offline sign bundle.txt --id 7c41e9a2 --hash "$HASH" --passphrase-file pass.txt --out decisions.txt`,
  ];
  static override args = { file: requiredArg("The bundle, or - to scan it") };
  static override flags = { id: listFlag("Only this item", "ID"), ...TRANSFER_FLAGS, ...REVIEW_FLAGS };

  protected async perform() {
    checkOutput(this.flags.out);
    const bundle = await openBundle(this.operator, this.args.file);
    const signed = await signItems(this.operator, bundle, chosenItems(bundle, this.flags.id), this.flags);
    return outputParcels(
      "decision",
      signed.map(({ item, signature }) => withExtensionLine(item, signature)),
      this.flags,
      {
        json: {
          items: signed.map(({ item: { id, kind, hash, expires_at } }) => ({ id, kind, hash, expires_at })),
        },
        said: [
          `Signed ${plural(signed.length, "decision")}. Nothing counts until \`outturn offline submit\` hands it in.`,
        ],
      },
    );
  }
}
