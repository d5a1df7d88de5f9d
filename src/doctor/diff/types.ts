/** One difference between two catalogs. */
export interface Change {
  /** A client that worked before may now fail, or may rely on a promise that is gone. */
  breaking: boolean;
  kind: ChangeKind;
  subject: 'server' | 'tool' | 'prompt' | 'resource' | 'resource template';
  /** The name or address of the subject. Empty for the server. */
  name: string;
  /** One sentence on one line, which leaves the subject unnamed. */
  message: string;
}

/** These are stable: scripts name them. */
export type ChangeKind =
  | 'added'
  | 'removed'
  | 'field-added'
  | 'field-removed'
  | 'now-required'
  | 'now-optional'
  | 'narrowed'
  | 'widened'
  | 'constraint-changed'
  | 'hint-changed'
  | 'detail-changed';

export interface CatalogDiff {
  breaking: Change[];
  compatible: Change[];
}

/** One difference between two schemas, before it is known whether they describe input or output. */
export interface SchemaChange {
  kind: Exclude<ChangeKind, 'added' | 'removed' | 'hint-changed'>;
  /** Such as `edits[].path`. Empty for the whole value. */
  path: string;
  /** What follows the field's name in a sentence. */
  phrase: string;
}
