import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { PosternError } from '../../base/errors.ts';
import { isWithin, realPath } from '../../base/realPath.ts';
import { StateFile } from '../../base/stateFile.ts';
import type { Reach } from '../../policy/plan.ts';
import { namesIn } from '../../records/missing.ts';
import { mayBeAlive } from '../../records/owner.ts';
import type { HostOptions } from '../types.ts';
import type { PlanView } from './types.ts';

const KEPT_PLANS = 200;
const FILE_NAME = /^\d+\.([\da-f-]{36})\.json$/;

/** What was promised. What was done is in the audit, which has each call before it is sent. */
export interface StoredPlan {
  view: PlanView;
  /** What each of `view.tools` is called in the audit. */
  targets: Array<{ name: string; server: string; tool: string; reach: Reach }>;
  /** When it was proposed, as the audit has it: no record of the plan's approval is older. */
  since: string;
  traceId: string;
  owner: string;
}

function fileOf(home: string, name: string): StateFile<Partial<StoredPlan>> {
  return new StateFile(join(home, 'plans', name), 1, {});
}

/** Newest first. */
function fileNames(home: string): string[] {
  return namesIn(join(home, 'plans'))
    .filter((name) => FILE_NAME.test(name))
    .reverse();
}

export async function savePlan(home: string, stored: StoredPlan): Promise<void> {
  await fileOf(home, `${stored.view.approvedAt}.${stored.view.id}.json`).update(() => stored);
  for (const name of fileNames(home).slice(KEPT_PLANS)) await rm(join(home, 'plans', name), { force: true });
}

function read(home: string, name: string): StoredPlan {
  const file = fileOf(home, name);
  const stored = file.read();
  if (!Array.isArray(stored.view?.folders) || !stored.targets || !stored.owner) {
    throw new PosternError('state_unreadable', `${file.path} holds no plan.`, 'Move the file away.');
  }
  const { view } = stored;
  const expiresAt = view.approvedAt + view.minutes * 60_000;
  // Its process would have stored an end. Whether one on another machine lives can't be told, but its time can.
  if (!view.end && (!mayBeAlive(stored.owner) || Date.now() > expiresAt)) {
    view.end = { why: 'interrupted', at: Math.min(Date.now(), expiresAt) };
  }
  return stored as StoredPlan;
}

export function plansOf({ home, folders }: Pick<HostOptions, 'home' | 'folders'>): StoredPlan[] {
  const here = folders.map((folder) => realPath(folder));
  const overlaps = (other: string): boolean => here.some((own) => isWithin(own, other) || isWithin(other, own));
  return fileNames(home)
    .map((name) => read(home, name))
    .filter(({ view }) => view.folders.length === 0 || view.folders.some(overlaps));
}

export function findPlan(home: string, id: string): StoredPlan {
  const [name, other] = fileNames(home).filter((file) => id !== '' && FILE_NAME.exec(file)![1]!.startsWith(id));
  if (other) throw new PosternError('usage', `Several plan ids start with ${id}.`, 'Give more of the id.');
  if (name) return read(home, name);
  throw new PosternError(
    'not_found',
    `There is no plan ${id}. Only the last ${KEPT_PLANS} approved plans are kept.`,
    'Run "postern plans" to list them.',
  );
}
