import { PosternError } from '../../base/errors.ts';
import { OtlpSettingsFile } from '../../records/otlp/settings.ts';
import type { Command } from '../command.ts';

export const command: Command = {
  options: {
    header: { type: 'string', multiple: true },
    arguments: { type: 'boolean' },
    'no-logs': { type: 'boolean' },
  },
  positionals: [0, 1],
  async run(context) {
    const { values, home } = context;
    const [given] = context.positionals;
    const file = new OtlpSettingsFile(home);
    if (given !== undefined && given !== 'off') {
      const headers = Object.fromEntries(((values.header ?? []) as string[]).map(headerOf));
      await file.write({ endpoint: given.trim(), headers, logs: !values['no-logs'], arguments: !!values.arguments });
    } else if (values.header || values.arguments || values['no-logs']) {
      throw new PosternError('usage', 'These options go with an endpoint.', 'Give its URL too: all are set together.');
    } else if (given === 'off') await file.write({});

    const { endpoint = null, headers, logs, arguments: withArguments } = file.read();
    const names = Object.keys(headers);
    context.print({ endpoint, headers: names, logs, arguments: withArguments }, () =>
      endpoint === null
        ? 'Nothing is exported.'
        : `Spans${logs ? ' and audit events' : ''} go to ${endpoint}, ${withArguments ? 'with masked' : 'without'} arguments.` +
          (names.length > 0 ? ` Headers: ${names.join(', ')}.` : ''),
    );
  },
};

function headerOf(text: string): [string, string] {
  const [, name, value] = /^([^=:]+)[=:](.*)$/s.exec(text) ?? [];
  if (name && value) return [name.trim(), value.trim()];
  throw new PosternError('usage', 'A --header needs a name and a value.', 'Write --header "NAME: VALUE".');
}
