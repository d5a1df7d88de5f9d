import type { ConfigProblem } from '../../config/types.ts';
import type { Action, ContractView, RuleView } from '../../policy/types.ts';
import { ERROR } from '../colors.ts';
import { openLine, placeOf, problemRow, ranges, type Row, Tooltip } from '../rows.ts';

export type RuleRow = Row & { view: RuleView };

const ACTIONS: Record<Action, Pick<Row, 'icon' | 'color'>> = {
  allow: { icon: 'pass', color: 'testing.iconPassed' },
  ask: { icon: 'question', color: 'charts.yellow' },
  deny: { icon: 'circle-slash', color: ERROR },
};

const ORIGINS: Record<RuleView['origin'], Row> = {
  window: { label: 'Until This Window Closes', icon: 'window' },
  user: { label: 'User', icon: 'account' },
  workspace: { label: 'Workspace', icon: 'root-folder' },
};

export function ruleRows(views: RuleView[], contracts: ContractView[], problems: ConfigProblem[]): Row[] {
  const groups = Object.entries(ORIGINS).flatMap(([origin, heading]): Row[] => {
    const own = [...views, ...contracts].filter((view) => view.origin === origin);
    if (own.length === 0) return [];
    return [
      {
        ...heading,
        description: String(own.length),
        expanded: true,
        children: () => ranges(own, (view) => ('rule' in view ? ruleRow(view) : contractRow(view))),
      },
    ];
  });
  return [...problems.map((problem) => problemRow(problem)), ...groups];
}

function ruleRow(view: RuleView): RuleRow {
  const { rule, summary, file, line = 1 } = view;
  const place = file ? { file, line } : undefined;
  return {
    ...ACTIONS[rule.action],
    view,
    label: summary,
    context: 'rule revocable',
    command: place && openLine(place),
    tooltip: () =>
      new Tooltip()
        .text(summary)
        .code(JSON.stringify(rule, undefined, 2))
        .text(place ? placeOf(place) : 'It lasts until this window closes.'),
  };
}

function contractRow(view: ContractView): Row {
  const { contract, summary } = view;
  return {
    label: summary,
    icon: 'law',
    command: openLine(view),
    tooltip: () =>
      new Tooltip()
        .text(summary)
        .code(JSON.stringify(contract, undefined, 2))
        .text(placeOf(view)),
  };
}
