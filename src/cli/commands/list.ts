import { ERROR_CODES, PosternError } from '../../base/errors.ts';
import { oneLine } from '../../base/text.ts';
import type { Host } from '../../host/host.ts';
import type { Catalog } from '../../mcp/types.ts';
import type { Command } from '../command.ts';
import { columns, indent } from '../output.ts';
import { say } from '../terminal.ts';

type Listing = { server: string } & Partial<Catalog> &
  Pick<Catalog, 'tools' | 'resources' | 'resourceTemplates' | 'prompts' | 'problems'>;

export const command: Command = {
  positionals: [0, 1],
  async run(context) {
    const host = await context.host();
    const [only] = context.positionals;
    const enabled = host.servers.list().filter(({ disabled }) => !disabled);
    const names = only === undefined ? enabled.map(({ name }) => name) : [only];
    const failures: PosternError[] = [];
    const started = await Promise.all(
      names.map(async (server): Promise<Listing> => {
        try {
          return { server, ...(await host.servers.start(server, context.signal)) };
        } catch (error) {
          if (only !== undefined) throw error;
          const failure = PosternError.from(error);
          failures.push(failure);
          const problems = [`${failure.message} ${failure.suggestion}`];
          return { server, tools: [], resources: [], resourceTemplates: [], prompts: [], problems };
        }
      }),
    );
    for (const { file, line, message } of host.servers.problems()) say(`postern: ${file}:${line}: ${message}`);
    const listings = host.redactor.maskValue(started.map((listing) => withWarnings(host, listing)));
    context.print(listings, () => listings.map((listing) => describe(host, listing)).join('\n\n') || 'No servers.');
    return failures[0] && failures.length === names.length ? ERROR_CODES[failures[0].code] : 0;
  },
};

function withWarnings(host: Host, listing: Listing): Listing {
  const warnings = (listing.tools.length > 0 ? host.tools.list(listing.server) : []).flatMap(
    ({ tool, change, flags }) =>
      [
        ...(change
          ? [`${change.before ? 'Its definition has changed' : 'It is new'}. Review it with: postern trust`]
          : []),
        ...flags,
      ].map((warning) => `Tool ${oneLine(tool.name)}: ${warning}`),
  );
  return { ...listing, problems: [...listing.problems, ...warnings] };
}

function describe(host: Host, listing: Listing): string {
  const { server, protocolVersion, tools, resources, resourceTemplates, prompts, problems } = listing;
  const section = (title: string, rows: Array<Array<string | undefined>>): string =>
    rows.length > 0
      ? `\n  ${title} (${rows.length})\n${indent(columns(rows.map((row) => row.map((cell) => oneLine(cell ?? '')))), '    ')}`
      : '';
  const risks = new Map((tools.length > 0 ? host.tools.list(server) : []).map(({ tool, risk }) => [tool.name, risk]));
  return [
    `${oneLine(server)}${protocolVersion ? ` (MCP ${protocolVersion})` : ''}`,
    section(
      'Tools',
      tools.map(({ name, description }) => [name, risks.get(name), oneLine(description ?? '', 80)]),
    ),
    section(
      'Resources',
      resources.map(({ uri, name }) => [uri, name]),
    ),
    section(
      'Resource templates',
      resourceTemplates.map(({ uriTemplate, name }) => [uriTemplate, name]),
    ),
    section(
      'Prompts',
      prompts.map(({ name, description }) => [name, description]),
    ),
    ...problems.map((problem) => `\n  problem: ${problem}`),
  ].join('');
}
