import type { TextTable } from './text-table.js';

/** Markup that is safe as it stands. Only `html` makes it. */
export class Html {
  constructor(readonly text: string) {}
}

type Fragment = Html | string | number | false | undefined | readonly Fragment[];

function render(part: Fragment): string {
  if (part instanceof Html) return part.text;
  if (Array.isArray(part)) return part.map(render).join('');
  return part === false || part === undefined
    ? ''
    : String(part).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

/** A template in which every value stays text, unless it is itself `Html`. */
export function html(strings: TemplateStringsArray, ...parts: Fragment[]): Html {
  return new Html(strings.reduce((text, next, index) => text + render(parts[index - 1]) + next));
}

export function htmlTable({ headers, rows, wordColumns = 1 }: TextTable): Html {
  const align = (column: number): string => (column < wordColumns ? 'word' : 'number');
  const head = headers.map((header, column) => html`<th class="${align(column)}" scope="col">${header}</th>`);
  const body = rows.map(
    (row) => html`<tr>${row.map((cell, column) => html`<td class="${align(column)}">${cell}</td>`)}</tr>\n`,
  );
  return html`<div class="table"><table><thead><tr>${head}</tr></thead><tbody>${body}</tbody></table></div>`;
}

export function htmlFacts(facts: readonly (readonly [name: string, text: string])[]): Html {
  return html`<dl>${facts.map(([name, text]) => html`<dt>${name}</dt><dd>${text}</dd>`)}</dl>`;
}

const STYLE = new Html(`
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2430; background: #fff; max-width: 1000px; margin: 2em auto; padding: 0 1em }
h1 { font-size: 1.6em } h2 { font-size: 1.2em; margin-top: 2em; border-bottom: 1px solid #dde2e8 } h3 { font-size: 1em }
pre, .verdict { background: #f3f5f8; padding: .8em 1em; border-radius: 6px } pre { white-space: pre-wrap; overflow-wrap: anywhere }
.verdict { border-left: 4px solid #1f6fd0 } .note, dt, footer { color: #5a6675 } footer { margin-top: 3em; font-size: .85em }
dl { display: grid; grid-template-columns: max-content 1fr; gap: .2em 1.2em } dd { margin: 0; overflow-wrap: anywhere }
.table { overflow: auto; max-height: 32em; margin: 1em 0 } table { border-collapse: collapse; font-size: .9em; font-variant-numeric: tabular-nums }
th, td { padding: .25em .7em; border-bottom: 1px solid #e8ecf1; white-space: nowrap } th { position: sticky; top: 0; background: #fff }
.word { text-align: left } .number { text-align: right } svg { display: block; max-width: 100%; height: auto; margin: 1em 0 }
`);

/** A whole page that needs nothing else: no script, and no request. */
export function page(title: string, body: Fragment): string {
  return html`<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>${title}</title><style>${STYLE}</style></head>
<body><h1>${title}</h1>
${body}
</body></html>
`.text;
}

/** The command that is running, as it could be typed again. */
export function commandLine(): string {
  const words = process.argv
    .slice(2)
    .map((word) => (/^[\w./:=,@+-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`));
  return ['tickwright', ...words].join(' ');
}
