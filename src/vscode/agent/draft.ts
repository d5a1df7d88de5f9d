import type { Desk } from '../../../webview/agent/messages.ts';
import type { TaskInput } from '../../agent/types.ts';
import type { Prompt, Resource } from './attachments.ts';

/** What goes with the next message. Its text is the page's. */
export class Draft {
  prompt: Prompt | undefined;
  private resources: Resource[] = [];

  addResource(resource: Resource): void {
    const others = this.resources.filter(({ server, uri }) => server !== resource.server || uri !== resource.uri);
    this.resources = [...others, resource];
  }

  /** By its place in `chips`. */
  remove(index: number): void {
    if (index === this.resources.length) this.prompt = undefined;
    this.resources = this.resources.toSpliced(index, 1);
  }

  with(text: string): TaskInput {
    return { text, prompt: this.prompt, resources: this.resources };
  }

  /** Lets go of what was sent, and keeps what was attached since. */
  release({ prompt, resources = [] }: TaskInput): void {
    if (this.prompt === prompt) this.prompt = undefined;
    this.resources = this.resources.filter((resource) => !resources.includes(resource));
  }

  chips(): Desk['attachments'] {
    const chips = this.resources.map(({ server, uri }) => ({
      kind: 'resource' as const,
      // The end of an address may be a bare id.
      label: uri
        .split('/')
        .filter(Boolean)
        .slice(/\.\w+$/.test(uri) ? -1 : -2)
        .join('/'),
      detail: `${server}: ${uri}`,
    }));
    if (!this.prompt) return chips;
    const { server, name, args } = this.prompt;
    return [...chips, { kind: 'prompt', label: name, detail: `${server}: ${name} ${JSON.stringify(args)}` }];
  }
}
