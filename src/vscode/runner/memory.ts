import { childOf, type Shape, shapeReader } from '../../../webview/ui/form/shape.ts';
import { isObject } from '../../base/json.ts';
import type { Redactor } from '../../records/redactor.ts';

const KEY = 'postern.runner.arguments';
const VERSION = 1;
const MAX_ENTRIES = 100;
const MAX_FIELD_LENGTH = 16_000;

interface Stored {
  version: number;
  /** The latest last. */
  entries: Array<[key: string, args: unknown]>;
}

interface Storage {
  get(key: string): unknown;
  update(key: string, value: unknown): PromiseLike<void>;
}

/** The arguments that each tool last ran with in this workspace, without the fields that hold a secret. */
export class ArgumentMemory {
  constructor(
    private readonly storage: Storage,
    private readonly redactor: Redactor,
  ) {}

  recall(key: string): unknown {
    return this.entries().find(([other]) => other === key)?.[1];
  }

  async remember(key: string, args: unknown, schema: unknown): Promise<void> {
    if (!isObject(args)) return;
    const kept = Object.entries(args).filter(([name, value]) => {
      const field = { [name]: value };
      return (
        JSON.stringify(field).length <= MAX_FIELD_LENGTH && !this.redactor.find(field) && !markedSecret(schema, field)
      );
    });
    const others = this.entries().filter(([other]) => other !== key);
    const entries: Stored['entries'] = [...others.slice(1 - MAX_ENTRIES), [key, Object.fromEntries(kept)]];
    await this.storage.update(KEY, { version: VERSION, entries } satisfies Stored);
  }

  private entries(): Stored['entries'] {
    const stored = this.storage.get(KEY) as Stored | undefined;
    return stored?.version === VERSION ? stored.entries : [];
  }
}

/** Whether the schema calls any part of the value a password or write-only, in any branch of a union. */
function markedSecret(schema: unknown, value: unknown): boolean {
  const shapeOf = shapeReader(schema);
  const search = (shapes: Shape[], value: unknown): boolean => {
    const all = [...new Set(shapes)].flatMap((shape) =>
      shape.kind === 'union' ? [shape, ...shape.variants] : [shape],
    );
    if (all.some(({ secret }) => secret)) return true;
    if (typeof value !== 'object' || value === null) return false;
    return Object.keys(value).some((key) =>
      search(
        all.map((shape) => shapeOf(childSchema(shape, key))),
        childOf(value, key),
      ),
    );
  };
  return search([shapeOf(schema)], value);
}

function childSchema(shape: Shape, key: string): unknown {
  if (shape.kind === 'array') return shape.prefix[Number(key)] ?? shape.item;
  return shape.kind === 'object' ? (shape.fields.find(({ name }) => name === key)?.schema ?? shape.rest) : undefined;
}
