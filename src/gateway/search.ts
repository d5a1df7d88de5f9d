import MiniSearch from 'minisearch';
import type { Tool } from '../mcp/types.ts';

/** Finds tools by a request in plain words. */
export class ToolSearch {
  private constructor(
    readonly tools: Tool[],
    private readonly index: MiniSearch,
  ) {}

  static async over(tools: Tool[]): Promise<ToolSearch> {
    const index = new MiniSearch({
      fields: ['name', 'description', 'parameters'],
      tokenize: (text) => text.replace(/([a-z\d])([A-Z])/g, '$1 $2').split(/[^\p{L}\d]+/u),
      searchOptions: { boost: { name: 3, parameters: 0.3 }, prefix: true, fuzzy: 0.15 },
    });
    const documents = tools.map(({ name, title = '', description, inputSchema }, id) => ({
      id,
      name: `${name} ${title}`,
      description,
      parameters: Object.keys(inputSchema.properties ?? {}).join(' '),
    }));
    await index.addAllAsync(documents, { chunkSize: 100 });
    return new ToolSearch(tools, index);
  }

  find(query: string, limit: number): Tool[] {
    return this.index
      .search(query)
      .slice(0, limit)
      .map(({ id }) => this.tools[id as number]!);
  }
}
