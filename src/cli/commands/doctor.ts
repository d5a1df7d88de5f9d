import { PosternError } from '../../base/errors.ts';
import { oneLine } from '../../base/text.ts';
import { runDoctor } from '../../doctor/doctor.ts';
import { evidenceLine, figuresLine, verdictOf } from '../../doctor/reportText.ts';
import type { DoctorFinding, Report } from '../../doctor/types.ts';
import { argumentsOf } from '../argsOption.ts';
import type { Command } from '../command.ts';
import { answeringOnce } from '../shell.ts';

export const command: Command = {
  options: { call: { type: 'string' }, args: { type: 'string' }, yes: { type: 'boolean', short: 'y' } },
  positionals: [1, 1],
  async run(context) {
    const { values, signal } = context;
    const tool = values.call as string | undefined;
    if (tool === undefined && values.args !== undefined) {
      throw new PosternError('usage', '--args needs a tool to call.', 'Add --call TOOL.');
    }
    const args = await argumentsOf(context);
    const host = await context.host(values.yes ? { shell: answeringOnce() } : {});
    const call = tool === undefined ? undefined : { tool, args, caller: { name: 'cli', kind: 'user' } as const };
    const report = await runDoctor(host, context.positionals[0]!, { signal, call });
    const { findings } = report;
    context.print({ findings }, () => describe(report));
    return findings.some(({ severity }) => severity === 'error') ? 1 : 0;
  },
};

function describe(report: Report): string {
  const summary = [`${oneLine(report.server)}: ${verdictOf(report)}`, ...report.figures.map(figuresLine)];
  return [...report.findings.map(describeFinding), summary.join('\n  ')].join('\n\n');
}

function describeFinding({ severity, rule, message, evidence, suggestion, spec }: DoctorFinding): string {
  const frames = evidence.map((frame) => `| ${oneLine(evidenceLine(frame), 160)}`);
  return [`${severity} ${rule}: ${message}`, ...frames, `Fix: ${suggestion}`, spec].join('\n  ');
}
