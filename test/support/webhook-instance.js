import { readPlaneConfig } from "../../src/lib/files/plane-config.ts";
import { SealKeyring } from "../../src/lib/gateway/seal-keyring.ts";
import { WebhookSender } from "../../src/lib/gateway/webhooks/sender.ts";
import { Outbound } from "../../src/lib/net/outbound.ts";
import { openStore, readSealKeys } from "../../src/lib/server/data-folder.ts";
import { logError } from "../../src/lib/server/log.ts";
import { atEnd } from "./command.js";

/** What another gateway does about webhooks: its own sender, on its own connections to the database. */
export async function addSender({ data }) {
  const store = await openStore(data, readPlaneConfig(data));
  const courier = { keyring: new SealKeyring(() => readSealKeys(data)), outbound: new Outbound({ env: {} }) };
  const sender = new WebhookSender(store, courier, logError);
  sender.start();
  atEnd(() => sender.close().then(() => Promise.all([courier.outbound.close(), store.close()])));
}
