import { ProtocolError, type ServerCapabilities, type SubscriptionFilter } from '@modelcontextprotocol/client';
import { Backoff } from '../backoff.ts';
import type { Requests } from './requests.ts';

/** Asks a server to tell us of changes, in the way of its era, and asks again when it forgets. */
export class Subscriptions {
  private uris = new Set<string>();
  private watching?: AbortController;

  constructor(
    private readonly requests: Requests,
    private readonly capabilities: ServerCapabilities,
    private readonly closed: AbortSignal,
    /** Told after a gap in which notifications may have been lost. */
    private readonly missed: { lists(): void; resource(uri: string): void },
  ) {
    closed.addEventListener('abort', () => this.watching?.abort());
  }

  watchLists(): void {
    const { tools, prompts, resources } = this.capabilities;
    const filter = {
      ...(tools?.listChanged && { toolsListChanged: true }),
      ...(prompts?.listChanged && { promptsListChanged: true }),
      ...(resources?.listChanged && { resourcesListChanged: true }),
    };
    if (!this.requests.modern || Object.keys(filter).length === 0) return;
    void this.listen(filter, this.closed, () => this.missed.lists());
  }

  async watchResources(uris: string[]): Promise<void> {
    if (!this.capabilities.resources?.subscribe || this.closed.aborted) return;
    const before = this.uris;
    const after = (this.uris = new Set(uris));
    const added = [...after].filter((uri) => !before.has(uri));
    const removed = [...before].filter((uri) => !after.has(uri));
    if (added.length + removed.length === 0) return;
    if (!this.requests.modern) {
      for (const uri of removed) this.requests.tell('resources/unsubscribe', { uri });
      await Promise.all(added.map((uri) => this.subscribe(uri)));
      return;
    }
    const earlier = this.watching;
    this.watching = new AbortController();
    if (after.size > 0) {
      const missed = (): void => after.forEach((uri) => this.missed.resource(uri));
      await this.listen({ resourceSubscriptions: [...after] }, this.watching.signal, missed);
    }
    // Only now, so that no update falls between the two.
    earlier?.abort();
  }

  /** A new session knows nothing of what the last one watched. */
  renew(): void {
    this.missed.lists();
    for (const uri of this.uris) {
      this.requests.tell('resources/subscribe', { uri });
      this.missed.resource(uri);
    }
  }

  private async subscribe(uri: string): Promise<void> {
    try {
      await this.requests.ask('resources/subscribe', { uri });
    } catch (error) {
      this.uris.delete(uri);
      throw error;
    }
  }

  /** Keeps a stream open until the signal fires or the server refuses it. Resolves once the first try has ended. */
  private listen(filter: SubscriptionFilter, signal: AbortSignal, onGap: () => void): Promise<void> {
    const { client, options } = this.requests;
    const keepOpen = async (tried: () => void): Promise<void> => {
      const backoff = new Backoff();
      for (let first = true; first || (await backoff.wait(signal)); first = false) {
        try {
          const stream = await client.listen(filter, { signal, timeout: options.timeoutMs }).finally(tried);
          if (!first) onGap();
          await stream.closed;
        } catch (error) {
          if (error instanceof ProtocolError && error.code !== -32603) return;
        }
      }
    };
    return new Promise((tried) => void keepOpen(tried));
  }
}
