import { join } from 'node:path';
import type { ModelSettings } from '../../agent/types.ts';
import { PosternError } from '../../base/errors.ts';
import { isObject } from '../../base/json.ts';
import { StateFile } from '../../base/stateFile.ts';

/** One of the editor's models, or one behind an endpoint. */
export type ModelRef = { vendor: string; id: string; name: string } | ModelSettings;

interface Saved {
  endpoints: ModelSettings[];
  /** The agent's model. */
  chosen?: ModelRef;
}

export function nameOf(ref: ModelRef): string {
  return 'url' in ref ? ref.model : ref.name;
}

export function isSameModel(one: ModelRef, other: ModelRef | undefined): boolean {
  const key = (ref: ModelRef): string => ('url' in ref ? `${ref.url}\n${ref.model}` : `${ref.vendor}\n${ref.id}`);
  return other !== undefined && key(one) === key(other);
}

/** Kept in the state folder and not in the editor's settings, so that no workspace can name an endpoint. */
export class SavedModels {
  private readonly file: StateFile<Saved>;

  constructor(home: string) {
    this.file = new StateFile<Saved>(join(home, 'models.json'), 1, { endpoints: [] });
  }

  read(): Saved {
    const { endpoints, chosen } = this.file.read();
    const chosenFits = chosen === undefined || isEndpoint(chosen) || hasStrings(chosen, 'vendor', 'id', 'name');
    if (Array.isArray(endpoints) && endpoints.every(isEndpoint) && chosenFits) return { endpoints, chosen };
    const message = `${this.file.path} has an entry without a "url" or a "model".`;
    throw new PosternError('state_unreadable', message, 'Repair the file, or move it away to start afresh.');
  }

  /** The model as it is saved now. An endpoint that was removed is gone. */
  latest(ref: ModelRef | undefined): ModelRef | undefined {
    return ref && 'url' in ref ? this.read().endpoints.find((one) => isSameModel(one, ref)) : ref;
  }

  choose(chosen: ModelRef): Promise<void> {
    return this.file.update((saved) => ({ ...saved, chosen }));
  }

  /** Adds an endpoint, removes one, or does both in one step. */
  replace(old: ModelSettings | undefined, next: ModelSettings | undefined): Promise<void> {
    const goes = (ref: ModelRef): boolean => isSameModel(ref, old) || isSameModel(ref, next);
    return this.file.update(({ endpoints, chosen }) => ({
      endpoints: [...endpoints.filter((one) => !goes(one)), ...(next ? [next] : [])],
      chosen: chosen && goes(chosen) ? next : chosen,
    }));
  }
}

function isEndpoint(value: unknown): boolean {
  return hasStrings(value, 'url', 'model') && URL.canParse((value as ModelSettings).url);
}

function hasStrings(value: unknown, ...keys: string[]): boolean {
  return isObject(value) && keys.every((key) => typeof value[key] === 'string');
}
