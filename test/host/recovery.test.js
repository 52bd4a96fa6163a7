import { expect, test } from "vitest";
import { newRecoveryCode } from "../../src/lib/crypto/recovery-code.ts";
import { fileWith } from "../support/host.js";
import { Person } from "../support/person.js";
import { codeOf, startPlane } from "../support/plane.js";

const recoverAs = (plane, person, input, ...more) =>
  person.run(
    [
      "plane",
      "recover",
      "--data",
      plane.data,
      "--name",
      person.name,
      "--key",
      person.key.line,
      "--json",
      ...more,
    ],
    { input },
  );

test("recovery enrols a lifter on an active freeze, keeps its quorum, and spends the code", async () => {
  const plane = await startPlane();
  const oncall = await plane.addPerson("oncall", ["lifter"]);
  const freeze = await oncall.freeze();
  const ops = await Person.create("ops");

  expect((await recoverAs(plane, ops, newRecoveryCode())).json.error.code).toBe("invalid_signature");
  expect((await recoverAs(plane, ops, plane.recoveryCode.slice(5))).json.error.code).toBe("invalid_input");
  const asArgument = await recoverAs(plane, ops, "", plane.recoveryCode);
  expect(asArgument.status).toBe(2);
  expect(asArgument.stdout + asArgument.stderr).not.toContain(plane.recoveryCode);
  expect(await codeOf(ops.logIn(plane))).toBe("invalid_signature");

  const asWritten = fileWith(`\ufeff${plane.recoveryCode.toLowerCase().replaceAll("-", " ")}\r\n\r\n`);
  const { json: first } = await recoverAs(plane, ops, "", "--code-file", asWritten);
  expect(first.eligible_on).toEqual([freeze.id]);
  await ops.logIn(plane);
  expect(await ops.vote(freeze)).toMatchObject({
    state: "active",
    required_quorum: 2,
    remaining_approvals: 1,
  });
  expect(await plane.ops.vote(freeze)).toMatchObject({ state: "active", remaining_approvals: 1 });

  const deputy = await Person.create("deputy");
  expect((await recoverAs(plane, deputy, plane.recoveryCode)).json.error.code).toBe("invalid_signature");
  expect((await recoverAs(plane, deputy, first.recovery_code, "--owner")).status).toBe(0);
  await deputy.logIn(plane);
  expect(await deputy.vote(freeze)).toMatchObject({ state: "lifted" });
  await deputy.change("key.revoke", { name: "ops", fingerprint: plane.ops.key.fingerprint });
  expect(await oncall.json(["audit", "verify"])).toMatchObject({ ok: true });
});

test("replacing the code takes the quorum, and a code planted in the database fails the record", async () => {
  const plane = await startPlane();
  const oncall = await plane.addPerson("oncall", ["lifter"]);
  const { ops } = plane;
  const asked = await ops.run([
    "plane",
    "replace-recovery-code",
    "--passphrase-file",
    ops.passphraseFile,
    "--json",
  ]);
  expect(asked.status).toBe(6);
  const { recovery_code, proposal } = asked.json;
  const deputy = await Person.create("deputy");
  expect((await recoverAs(plane, deputy, recovery_code)).json.error.code).toBe("invalid_signature");

  await oncall.signed(["proposals", "confirm", proposal.id, "--hash", proposal.hash]);
  const known = await plane.store.reader().db.selectFrom("recovery_keys").selectAll().executeTakeFirst();
  expect((await recoverAs(plane, deputy, plane.recoveryCode)).json.error.code).toBe("invalid_signature");
  expect((await recoverAs(plane, deputy, recovery_code)).status).toBe(0);
  expect(await ops.json(["audit", "verify"])).toMatchObject({ ok: true });

  await plane.store.write((tx) => tx.db.updateTable("recovery_keys").set(known).execute());
  expect((await recoverAs(plane, await Person.create("planted"), recovery_code)).status).toBe(0);
  expect((await ops.run(["audit", "verify", "--json"])).json.error.message).toMatch(/does not trace back/);
});
