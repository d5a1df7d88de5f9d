import MiniSearch from 'minisearch';
import { isObject } from '../base/json.ts';
import type { Tool } from '../mcp/types.ts';
import { stemsOf, synonymsOf, withImpliedVerb, withNamesApart, withShortFormsSpelled } from './searchWords.ts';

const FIELD_WEIGHTS = { name: 1, summary: 0.75, description: 0.5, parameters: 0.5 };
/** Of a synonym, or of a longer word that starts with the one asked for. */
const NEAR_WEIGHT = 0.95;
const MIN_PREFIX_LENGTH = 4;
const BM25_EXPONENT = 0.25;
/** A server could otherwise hold up the editor with one description. */
const MAX_FIELD_LENGTH = 4000;

/** Callers under different rules are offered different lists. */
const MAX_KEPT = 8;

/** By their first tool, so that they go with its catalog. The latest to be used comes first. */
const kept = new WeakMap<Tool, Array<{ tools: Tool[]; search: Promise<ToolSearch> }>>();

/** Finds tools by a request in plain words. */
export class ToolSearch {
  private constructor(
    private readonly tools: Tool[],
    private readonly index: MiniSearch,
  ) {}

  /** All agents that are offered the same tools share one index. */
  static over(tools: Tool[]): Promise<ToolSearch> {
    const [first] = tools;
    if (!first) return ToolSearch.build(tools);
    const known = kept.get(first) ?? [];
    const wanted = known.find(
      (other) => other.tools.length === tools.length && other.tools.every((tool, index) => tool === tools[index]),
    ) ?? { tools, search: ToolSearch.build(tools) };
    kept.set(first, [wanted, ...known.filter((other) => other !== wanted)].slice(0, MAX_KEPT));
    return wanted.search;
  }

  private static async build(tools: Tool[]): Promise<ToolSearch> {
    const index = new MiniSearch({
      fields: Object.keys(FIELD_WEIGHTS),
      tokenize: (text) => stemsOf(withNamesApart(text.slice(0, MAX_FIELD_LENGTH))),
      searchOptions: { tokenize: (stem) => [stem] },
    });
    const documents = tools.map(({ name, title = '', description, inputSchema }, id) => ({
      id,
      name: `${name} ${title}`,
      summary: description?.split(/\.\s|\n\n/, 1)[0],
      description,
      parameters: parameterWords(inputSchema.properties),
    }));
    await index.addAllAsync(documents, { chunkSize: 25 });
    return new ToolSearch(tools, index);
  }

  /** A tool scores once for each word of the request, so that meeting many words beats repeating one. */
  find(query: string, limit: number): Tool[] {
    const totals = new Map<number, number>();
    for (const stem of new Set(stemsOf(withImpliedVerb(withShortFormsSpelled(query))))) {
      const fits = this.fits(stem);
      const rarity = Math.log(1 + this.tools.length / fits.size);
      for (const [id, fit] of fits) totals.set(id, (totals.get(id) ?? 0) + rarity * fit);
    }
    return [...totals]
      .sort(([, a], [, b]) => b - a)
      .slice(0, limit)
      .map(([id]) => this.tools[id]!);
  }

  /** How well each tool fits a word or a synonym, from 0 to 1. Where it stands counts most, and then its BM25 score. */
  private fits(stem: string): Map<number, number> {
    const fits = new Map<number, number>();
    for (const term of [stem, ...synonymsOf(stem)]) {
      const found = this.index.search(term, { prefix: term === stem && stem.length >= MIN_PREFIX_LENGTH });
      for (const { id, score, match } of found) {
        const fields = Object.values(match).flat() as Array<keyof typeof FIELD_WEIGHTS>;
        const place = Math.max(...fields.map((field) => FIELD_WEIGHTS[field]));
        const fit = (stem in match ? 1 : NEAR_WEIGHT) * place * (score / found[0]!.score) ** BM25_EXPONENT;
        fits.set(id as number, Math.max(fits.get(id as number) ?? 0, fit));
      }
    }
    return fits;
  }
}

function parameterWords(properties: object = {}): string {
  return Object.entries(properties)
    .flatMap(([name, schema]) => [name, ...(isObject(schema) ? [schema.description, schema.enum].flat() : [])])
    .filter((word) => typeof word === 'string')
    .join(' ');
}
