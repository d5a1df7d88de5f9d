import { join } from 'node:path';
import { digestOf } from '../base/digest.ts';
import { canonicalJson, isSameJson } from '../base/json.ts';
import { StateFile } from '../base/stateFile.ts';
import type { Tool } from '../mcp/types.ts';
import type { Redactor } from '../records/redactor.ts';

interface Pin {
  tool: Tool;
  /** Of the real definition, where a secret had to be masked in `tool`. */
  digest?: string;
}

interface Stored {
  pins: Pin[];
  switchedOff: string[];
  /** A first list was seen, which `pins` can't show if it was empty. */
  listed?: boolean;
}

export interface PinnedTools {
  /** The accepted definition, if the tool now has another. */
  changedFrom(tool: Tool): Tool | undefined;
  /** The server's first list was seen, so a tool without a pin came later. */
  listed: boolean;
  isPinned(name: string): boolean;
  isSwitchedOff(name: string): boolean;
}

/** The part of a definition that a model reads or that policy relies on. */
export function pinnedPart({ name, title, description, inputSchema, outputSchema, annotations }: Tool): Tool {
  return { name, title, description, inputSchema, outputSchema, annotations };
}

/** What the user has settled about one server's tools: the accepted definitions, and which are hidden from agents. */
export class PinStore {
  private readonly file: StateFile<Stored>;
  private indexed: { stored: Stored; tools: PinnedTools } | undefined;

  constructor(
    home: string,
    serverKey: string,
    private readonly redactor: Redactor,
  ) {
    this.file = new StateFile<Stored>(join(home, 'pins', `${serverKey}.json`), 1, { pins: [], switchedOff: [] }, true);
  }

  get path(): string {
    return this.file.path;
  }

  read(since?: number): PinnedTools {
    const stored = this.file.read(since);
    if (this.indexed?.stored !== stored) this.indexed = { stored, tools: index(stored) };
    return this.indexed.tools;
  }

  /**
   * Trusting a server accepts the first list that it gives, and a tool that comes later is the user's to accept. A pin
   * outlives its tool, so leaving and returning hides nothing.
   */
  async pinFirst(tools: Tool[]): Promise<void> {
    if (this.read().listed) return;
    const pins = await this.pinsOf(tools);
    await this.file.update((stored) => (wasListed(stored) ? stored : { ...stored, listed: true, pins }));
  }

  /** Pins each tool at first sight, for a server whose tools come with Postern itself. */
  async pinNew(tools: Tool[]): Promise<void> {
    const known = this.read();
    const fresh = await this.pinsOf(tools.filter(({ name }) => !known.isPinned(name)));
    if (fresh.length === 0) return;
    await this.file.update((stored) => {
      const names = new Set(stored.pins.map(({ tool }) => tool.name));
      return { ...stored, pins: [...stored.pins, ...fresh.filter(({ tool }) => !names.has(tool.name))] };
    });
  }

  async accept(tools: Tool[]): Promise<void> {
    const accepted = await this.pinsOf(tools);
    const names = new Set(tools.map(({ name }) => name));
    return this.file.update((stored) => ({
      ...stored,
      pins: [...stored.pins.filter(({ tool }) => !names.has(tool.name)), ...accepted],
    }));
  }

  switchOff(name: string, off: boolean): Promise<void> {
    return this.file.update((stored) => ({
      ...stored,
      switchedOff: [...stored.switchedOff.filter((other) => other !== name), ...(off ? [name] : [])],
    }));
  }

  private async pinsOf(tools: Tool[]): Promise<Pin[]> {
    const real = tools.map(pinnedPart);
    const masked = await this.redactor.maskInTurns(real);
    return masked.map((tool, index) => (tool === real[index] ? { tool } : { tool, digest: digestOf(real[index]) }));
  }
}

function wasListed({ listed, pins }: Stored): boolean {
  return listed === true || pins.length > 0;
}

function index(stored: Stored): PinnedTools {
  const { pins, switchedOff } = stored;
  const byName = new Map(pins.map((pin) => [pin.tool.name, pin]));
  const off = new Set(switchedOff);
  const verdicts = new WeakMap<Tool, boolean>();
  return {
    listed: wasListed(stored),
    isPinned: (name) => byName.has(name),
    isSwitchedOff: (name) => off.has(name),
    changedFrom(tool) {
      const pin = byName.get(tool.name);
      if (!pin) return undefined;
      if (!verdicts.has(tool)) verdicts.set(tool, fits(pinnedPart(tool), pin));
      return verdicts.get(tool) ? undefined : pin.tool;
    },
  };
}

function fits(tool: Tool, pin: Pin): boolean {
  if (isSameJson(tool, pin.tool)) return true;
  return pin.digest ? digestOf(tool) === pin.digest : canonicalJson(tool) === canonicalJson(pin.tool);
}
