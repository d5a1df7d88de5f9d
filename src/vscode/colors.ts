// The high contrast themes leave the list's own colours for these unset.
export const WARNING = 'problemsWarningIcon.foreground';
export const ERROR = 'problemsErrorIcon.foreground';
