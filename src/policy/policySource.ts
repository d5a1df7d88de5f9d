import { errnoOf, messageOf } from '../base/errors.ts';
import { LiveFile } from '../base/liveFile.ts';
import { parsePolicy, unusable, type PolicyFile } from './policyFile.ts';
import { schemaFolders, SchemaShelf } from './schemaShelf.ts';

/** One policy file, parsed again whenever it or a schema that it names has changed. */
export class PolicySource {
  private readonly file: LiveFile<string | undefined>;
  private parsed: { text: string; schemas: SchemaShelf; policy: Promise<PolicyFile> } | undefined;

  constructor(
    readonly path: string,
    private readonly origin: 'user' | 'workspace',
    private readonly home: string,
  ) {
    this.file = new LiveFile(path, (text) => text);
  }

  get schemaFiles(): string[] {
    return this.parsed?.schemas.files ?? [];
  }

  read(since?: number): Promise<PolicyFile> | undefined {
    const { path, origin, home } = this;
    let text: string | undefined;
    try {
      text = this.file.read(since);
    } catch (error) {
      if (errnoOf(error) !== 'ENOTDIR')
        return Promise.resolve(unusable(path, [{ line: 1, message: messageOf(error) }]));
    }
    if (text === undefined) this.parsed = undefined;
    else if (text !== this.parsed?.text || this.parsed.schemas.isStale(since)) {
      const schemas = new SchemaShelf(schemaFolders(path, origin, home));
      this.parsed = { text, schemas, policy: parsePolicy(path, text, origin, schemas) };
    }
    return this.parsed?.policy;
  }
}
