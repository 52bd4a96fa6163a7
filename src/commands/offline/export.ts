import { Flags } from "@oclif/core";
import { Refusal } from "../../lib/base/errors.ts";
import { plural } from "../../lib/base/text.ts";
import { EXTEND_FLAGS, extensionOf } from "../../lib/cli/features/approvals.ts";
import { outputParcels, TRANSFER_FLAGS } from "../../lib/cli/features/offline/transfer.ts";
import { OutturnCommand, optionalArg } from "../../lib/cli/framework/command.ts";
import { checkOutput } from "../../lib/files/output.ts";
import { readBundle } from "../../lib/protocol/formats/bundle.ts";
import { shortId } from "../../lib/protocol/model/names.ts";

export default class OfflineExport extends OutturnCommand<typeof OfflineExport> {
  static override summary = "Bundle what waits for a signature, to sign on another machine";
  static override examples = [
    "outturn offline export --out bundle.txt",
    "outturn offline export 7c41e9a2 --qr",
    "outturn offline export 7c41e9a2 --extend --times 5 --out bundle.txt",
    "outturn offline export --trust --out trust.txt",
  ];
  static override strict = false;
  static override args = {
    id: optionalArg("Proposals, requests or freezes; left out, all that wait in this workspace"),
  };
  static override flags = {
    trust: Flags.boolean({ description: "Export only what `offline trust` needs" }),
    ...EXTEND_FLAGS,
    ...TRANSFER_FLAGS,
  };

  protected async perform() {
    const { trust } = this.flags;
    if (trust && this.words.length > 0)
      throw new Refusal("invalid_input", "Give ids or --trust, and not both.");
    checkOutput(this.flags.out);
    const ids = trust || this.words.length > 0 ? this.words : undefined;
    const body = {
      ids,
      extend: await extensionOf(this.operator, ids?.length === 1 ? ids[0] : undefined, this.flags),
    };
    const reply = await this.call("POST /v1/offline/bundles", { body });
    const { bundle, plane } = await readBundle(reply.bundle);
    if (!trust && bundle.items.length === 0) {
      throw new Refusal(
        "not_found",
        "Nothing that you can see waits for a signature here. See `outturn status`, or pass --workspace.",
      );
    }
    const items = bundle.items.map(({ id, kind, title, hash, expires_at }) => ({
      id,
      kind,
      title,
      hash,
      expires_at,
    }));
    return outputParcels("bundle", [reply.bundle], this.flags, {
      json: { plane_fingerprint: plane, items, more: reply.more },
      said: trust
        ? [
            "Exported the plane's keys. On the offline machine, run:",
            `  outturn offline trust FILE --plane ${plane} --name NAME`,
          ]
        : [
            `Exported ${plural(items.length, "item")}, for \`outturn offline sign\`:`,
            ...items.map(({ id, title }) => `  ${shortId(id)}  ${title}`),
            ...(reply.more ? ["More is waiting than one bundle holds. Export the rest by id."] : []),
          ],
    });
  }
}
