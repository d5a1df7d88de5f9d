import { parseTemplate } from 'url-template';
import type { JsonObject } from '../../base/json.ts';

/** The variables of an RFC 6570 template. Those that bring their own separator, as in a query, may be left out. */
export function templateSchema(template: string): JsonObject {
  const variables = [...template.matchAll(/\{([+#./;?&]?)([^{}]+)\}/g)].flatMap(([, operator = '', list = '']) =>
    list
      .split(',')
      .map((spec) => ({ name: spec.replace(/(?::\d+|\*)$/, ''), required: operator === '' || operator === '+' })),
  );
  return {
    type: 'object',
    properties: Object.fromEntries(variables.map(({ name }) => [name, { type: 'string' }])),
    required: [...new Set(variables.filter(({ required }) => required).map(({ name }) => name))],
    additionalProperties: false,
  };
}

export function expandTemplate(template: string, values: Record<string, string>): string {
  return parseTemplate(template).expand(Object.assign(Object.create(null) as Record<string, string>, values));
}
