import { revealHidden } from '../../base/text.ts';
import { diffSummary } from '../../doctor/diff/catalog.ts';
import type { CatalogDiff, Change } from '../../doctor/diff/types.ts';
import { evidenceLine, figuresLine, verdictOf } from '../../doctor/reportText.ts';
import { DOCTOR_RULES } from '../../doctor/rules.ts';
import type { DoctorFinding, Report } from '../../doctor/types.ts';

export function doctorMarkdown(report: Report): string {
  const section = (title: string, severity: DoctorFinding['severity']): string[] => {
    const findings = report.findings.filter((finding) => finding.severity === severity);
    const rules = [...new Set(findings.map(({ rule }) => rule))];
    const parts = rules.flatMap((rule) => ruleBlocks(findings.filter((finding) => finding.rule === rule)));
    return parts.length > 0 ? [`## ${title}`, ...parts] : [];
  };
  return [
    `# ${plain(report.server)}: ${verdictOf(report)}`,
    ...report.figures.map((figures) => `${figuresLine(figures)}.`),
    ...section('Errors', 'error'),
    ...section('Warnings', 'warning'),
  ].join('\n\n');
}

export function diffMarkdown(server: string, file: string, since: { diff: CatalogDiff; problems: string[] }): string {
  const { diff, problems } = since;
  const list = (title: string, items: string[]): string[] =>
    items.length > 0 ? [`## ${title}`, items.map((item) => `- ${item}`).join('\n')] : [];
  const item = ({ subject, name, message }: Change): string => `**${plain(`${subject} ${name}`)}**: ${plain(message)}`;
  return [
    `# ${plain(server)}: ${diffSummary(diff)}`,
    `Since ${plain(file)}.`,
    ...list('Breaking', diff.breaking.map(item)),
    ...list('Compatible', diff.compatible.map(item)),
    ...list('Problems with its lists', problems.map(plain)),
  ].join('\n\n');
}

function ruleBlocks(findings: DoctorFinding[]): string[] {
  const { rule, suggestion, spec } = findings[0]!;
  return [
    `### ${DOCTOR_RULES[rule].title} \`${rule}\``,
    ...findings.flatMap(({ message, evidence }) => [
      plain(message),
      // Each frame is one line, so none can end the quote or the code.
      evidence.map((frame) => `> ${code(evidenceLine(frame))}`).join('\n>\n'),
    ]),
    `**Fix:** ${plain(suggestion)} [Specification](${spec})`,
  ];
}

/** Text that Markdown shows as it is: no link, image, tag or formula. The preview links even an escaped address. */
function plain(text: string): string {
  return revealHidden(text.replace(/\s+/g, ' ').trim())
    .split(/(\S*(?:\/\/|@|www\.|mailto:)\S*)/i)
    .map((part, index) => (index % 2 === 1 ? code(part) : part.replace(/[!-/:-@[-`{-~]/g, '\\$&')))
    .join('');
}

function code(text: string): string {
  const fence = '`'.repeat(Math.max(0, ...Array.from(text.matchAll(/`+/g), ([run]) => run.length)) + 1);
  return `${fence} ${text} ${fence}`;
}
