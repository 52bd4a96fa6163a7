// Ends a run, once nothing inside is alive.
import { rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { adoptSubmodules, adoptWorktrees } from "./git/additions.ts";
import {
  keepWhatRuns,
  keepWholeCopy,
  returnConfig,
  returnOperations,
  returnStashes,
} from "./git/bring-back.ts";
import { removeLinks } from "./git/disarm.ts";
import { Exchange } from "./git/exchange.ts";
import { disarmInPlace } from "./git/in-place.ts";
import { makeFolder, move, namesIn, statOf, unlock } from "./hostile-files.ts";
import { foldersInUse } from "./owners.ts";
import { type RunRecord, recordFile } from "./record.ts";
import type { Report } from "./report.ts";
import { keepChangedCopies } from "./settings.ts";
import { sweepAll } from "./sweep.ts";

/** An editor's `git status` holds the index's lock for a moment. */
const RETRY_DELAYS_MS = [100, 400];

async function patiently<Result>(work: () => Promise<Result>): Promise<Result> {
  for (const delay of RETRY_DELAYS_MS) {
    try {
      return await work();
    } catch {
      await pause(delay);
    }
  }
  return work();
}

function moveDeferred(run: RunRecord, report: Report): void {
  for (const { from, to } of run.deferred) {
    unlock(from);
    for (const name of namesIn(from)) {
      const [source, target] = [join(from, name), join(to, name)];
      try {
        makeFolder(to);
        if (statOf(target)) report.setAside(source, target);
        else move(source, target);
      } catch {
        report.setAside(source, target);
      }
    }
  }
}

export const exchangesOf = (run: RunRecord, report: Report): Exchange[] =>
  run.repositories
    .filter(({ isCopied }) => isCopied)
    .map((repository) => new Exchange(run, report, repository));

/** Each step can be done again, so a run that is killed here is finished by the next. */
export async function finishRun(run: RunRecord, report: Report, exchanges = exchangesOf(run, report)) {
  const going = new Set(exchanges);
  const forEach = async (work: (exchange: Exchange) => Promise<void>) => {
    for (const exchange of going)
      await work(exchange).catch((error) => {
        going.delete(exchange);
        keepWholeCopy(report, exchange.repository, error);
      });
  };

  moveDeferred(run, report);
  await forEach(async (exchange) => {
    const { repository } = exchange;
    exchange.requireIntact();
    keepWhatRuns(report, repository);
    await exchange.sendObjects();
    await adoptWorktrees(run, report, repository);
    await adoptSubmodules(run, report, repository);
  });
  // The sweep comes before the index does, since `git status` runs git in any repository that the index names.
  await sweepAll(run, report, foldersInUse(run));
  for (const { repository } of exchanges) {
    const folder = join(repository.gitDir, "lfs");
    await Promise.try(removeLinks, { report, folder, shownAt: folder }).catch(() => report.setAside(folder));
  }
  for (const repository of run.repositories) if (!repository.isCopied) disarmInPlace(report, repository);
  await forEach(async (exchange) => {
    const { repository } = exchange;
    for (const checkout of await patiently(() => exchange.exchange(true)))
      returnOperations(report, repository, checkout);
    await returnStashes(exchange);
    await returnConfig(run, report, repository);
  });
  keepChangedCopies(run, report);
  rmSync(recordFile(run.state), { force: true });
}
