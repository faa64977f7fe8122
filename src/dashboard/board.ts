import type { Row } from '../market/rows.js';
import { atNextFrame, byId, element, setText } from './dom.js';
import * as format from './format.js';

interface Column {
  readonly title: string;
  key(row: Row): number | string;
  text(row: Row): string;
}

const COLUMNS: readonly Column[] = [
  { title: 'Symbol', key: (row) => row.symbol, text: (row) => row.symbol },
  { title: 'UTC', key: (row) => row.time, text: (row) => format.clock(row.time) },
  { title: 'Ask', key: (row) => row.ask ?? 0, text: (row) => format.price(row.ask) },
  { title: 'Size', key: (row) => row.askSize ?? 0, text: (row) => format.amount(row.askSize) },
  { title: 'VWAP', key: (row) => row.vwap, text: (row) => format.vwap(row.vwap) },
  { title: 'Gap bps', key: (row) => row.gapBps ?? -Infinity, text: (row) => row.gapBps?.toFixed(1) ?? '' },
  { title: 'Index', key: (row) => row.bargainIndex ?? 0, text: (row) => format.index(row) },
];
const [SYMBOL_COLUMN, GAP_COLUMN] = [COLUMNS[0], COLUMNS[5]];
const ROW_PIXELS = 24;
/** While someone picks a row, the order holds still for this long, so that they hit what they aim at. */
const HOLD_MS = 3000;

/** The latest row of each symbol. Only the rows in view are in the page, so any number of symbols stays smooth. */
export class Board {
  window = '';
  chosen: string | undefined;
  private readonly rowsByWindow = new Map<string, Map<string, Row>>();
  private order: string[] = [];
  private sort = { column: GAP_COLUMN, isAscending: false };
  private sortedMs = Number.NEGATIVE_INFINITY;
  private readonly scroller = byId('board-scroller');
  private readonly table = byId<HTMLTableElement>('board');
  private readonly search = byId<HTMLInputElement>('search');
  private readonly bargainsOnly = byId<HTMLInputElement>('bargains-only');
  private readonly spacers = [element('tr'), element('tr')];
  private readonly lines: HTMLTableRowElement[] = [];
  private readonly redraw = atNextFrame(() => this.draw());

  constructor(private readonly onChoose: (symbol: string) => void) {
    Object.assign(this.table, { tabIndex: 0, role: 'grid' });
    this.table.tBodies[0].append(...this.spacers);
    this.table.rows[0].append(...COLUMNS.map((column) => this.header(column)));
    this.table.addEventListener('keydown', (event) => this.onKey(event));
    this.search.addEventListener('keydown', (event) => {
      if ((event.key !== 'Enter' && event.key !== 'ArrowDown') || this.order.length === 0) return;
      event.preventDefault();
      this.choose(this.order[0]);
      this.table.focus();
    });
    for (const input of [this.search, this.bargainsOnly]) input.addEventListener('input', () => this.resort());
    this.scroller.addEventListener('scroll', this.redraw);
    new ResizeObserver(this.redraw).observe(this.scroller);
    setInterval(this.redraw, HOLD_MS);
  }

  private get rows(): ReadonlyMap<string, Row> {
    return this.rowsByWindow.get(this.window) ?? new Map();
  }

  update(row: Row): void {
    const rows = this.rowsByWindow.get(row.window) ?? new Map<string, Row>();
    this.rowsByWindow.set(row.window, rows);
    if (!rows.has(row.symbol)) this.sortedMs = Number.NEGATIVE_INFINITY;
    // A trade's row has no ask, and must not blank the last offer's.
    if (row.branch !== null || !rows.get(row.symbol)?.branch) rows.set(row.symbol, row);
    this.redraw();
  }

  clear(): void {
    this.rowsByWindow.clear();
    this.resort();
  }

  setWindow(window: string): void {
    this.window = window;
    this.resort();
  }

  choose(symbol: string): void {
    this.chosen = symbol;
    this.onChoose(symbol);
    this.redraw();
  }

  private header(column: Column): HTMLElement {
    const header = Object.assign(element('th'), { scope: 'col' });
    header.appendChild(element('button', column.title)).addEventListener('click', () => {
      this.sort = {
        column,
        isAscending: column === this.sort.column ? !this.sort.isAscending : column === SYMBOL_COLUMN,
      };
      this.resort();
    });
    return header;
  }

  private onKey(event: KeyboardEvent): void {
    const pageRows = Math.floor(this.scroller.clientHeight / ROW_PIXELS) - 2;
    const steps: Record<string, number> = {
      ArrowDown: 1,
      ArrowUp: -1,
      PageDown: pageRows,
      PageUp: -pageRows,
      End: Infinity,
      Home: -Infinity,
    };
    if (!(event.key in steps) || this.order.length === 0) return;
    event.preventDefault();
    const position = Math.max(
      0,
      Math.min(this.order.length - 1, this.order.indexOf(this.chosen ?? '') + steps[event.key]),
    );
    this.choose(this.order[position]);
    this.sortedMs = performance.now() + HOLD_MS;
    const topPixels = position * ROW_PIXELS;
    this.scroller.scrollTop = Math.min(topPixels, Math.max(this.scroller.scrollTop, topPixels - pageRows * ROW_PIXELS));
  }

  private resort(): void {
    this.sortNow();
    this.redraw();
  }

  private sortNow(): void {
    const { column, isAscending } = this.sort;
    const query = this.search.value.trim().toLowerCase();
    const shown = [...this.rows.values()].filter(
      (row) => row.symbol.toLowerCase().includes(query) && (!this.bargainsOnly.checked || row.branch === 'exp'),
    );
    const compare = (a: number | string, b: number | string): number => (a < b ? -1 : Number(a > b));
    shown.sort((a, b) => (isAscending ? 1 : -1) * compare(column.key(a), column.key(b)) || compare(a.symbol, b.symbol));
    this.order = shown.map(({ symbol }) => symbol);
    byId('partial').hidden = !shown.some(({ partial }) => partial);
    this.sortedMs = performance.now();
    for (const [index, header] of [...this.table.rows[0].cells].entries()) {
      header.ariaSort = COLUMNS[index] === column ? (isAscending ? 'ascending' : 'descending') : null;
    }
  }

  private draw(): void {
    const pauseMs = this.table.tBodies[0].matches(':hover') ? HOLD_MS : 0;
    if (performance.now() - this.sortedMs >= pauseMs) this.sortNow();
    const { order, rows, lines } = this;
    if (this.chosen === undefined && order.length > 0) this.choose(order[0]);

    const first = Math.min(order.length, Math.max(0, Math.floor(this.scroller.scrollTop / ROW_PIXELS) - 4));
    const visible = order.slice(first, first + Math.ceil(this.scroller.clientHeight / ROW_PIXELS) + 8);
    while (lines.length > visible.length) lines.pop()?.remove();
    while (lines.length < visible.length) lines.push(this.newLine());
    this.spacers[0].style.height = `${first * ROW_PIXELS}px`;
    this.spacers[1].style.height = `${(order.length - first - visible.length) * ROW_PIXELS}px`;
    for (const [index, symbol] of visible.entries()) {
      const row = rows.get(symbol) as Row;
      const className = `${row.branch === 'exp' ? 'bargain' : ''} ${row.flag ? 'flagged' : ''} ${row.partial ? 'partial' : ''}`;
      Object.assign(lines[index], {
        className,
        ariaSelected: String(symbol === this.chosen),
        ariaRowIndex: String(first + index + 2),
      });
      for (const [at, column] of COLUMNS.entries()) setText(lines[index].cells[at], column.text(row));
    }
    this.table.ariaRowCount = String(order.length + 1);
    setText(
      byId('board-count'),
      `${order.length === rows.size ? '' : `${format.amount(order.length)} of `}${format.counted(rows.size, 'symbol')}`,
    );
  }

  private newLine(): HTMLTableRowElement {
    const line = element('tr');
    line.append(...COLUMNS.map(() => element('td')));
    line.addEventListener('click', () => this.choose(line.cells[0].textContent));
    this.spacers[1].before(line);
    return line;
  }
}
