import type { Subscription } from 'rxjs';
import { connect } from '../../client/connect.js';
import { describeAlert } from '../../rules/alerts.js';
import type { RunningServer } from '../../server/publisher.js';
import { counted } from '../../support/counts.js';
import { Board } from './board.js';

const REPORT_INTERVAL_MS = 2000;
const SHOWN_BARGAINS = 5;

/** What the demo prints. It is an ordinary subscriber, so all of it has come through the feed. */
export class DemoView {
  private readonly board = new Board();
  private subscription: Subscription | undefined;
  private timer: NodeJS.Timeout | undefined;
  private latestAlert: string | undefined;
  private rows = 0;
  private bargains = 0;

  constructor(private readonly stream: NodeJS.WriteStream) {}

  /** Resolves with the first row. */
  follow({ url, dashboardUrl }: RunningServer, token: string | undefined): Promise<void> {
    this.stream.write(`Open ${dashboardUrl} for the dashboard. Ctrl-C ends the demo.\n`);
    this.timer = setInterval(() => this.report(), REPORT_INTERVAL_MS);
    return new Promise((resolve, reject) => {
      this.subscription = connect(url, { channels: ['rows', 'alerts', 'status'], since: 'oldest', token }).subscribe({
        next: (message) => {
          this.board.receive(message);
          if (message.type === 'alert') this.latestAlert = describeAlert(message);
          if (message.type !== 'row') return;
          this.rows++;
          this.bargains += Number(message.branch === 'exp');
          resolve();
        },
        error: reject,
      });
    });
  }

  close(): void {
    clearInterval(this.timer);
    this.subscription?.unsubscribe();
  }

  printSummary(): void {
    const { status } = this.board;
    if (!status) return;
    const engine = status.engine === 'opencl' ? `OpenCL on ${status.device}` : 'the CPU engine';
    const found = `${counted(this.bargains, 'bargain')} and ${counted(status.alerts, 'alert')}`;
    const checked = `${counted(status.checked, 'row')}, and found ${counted(status.divergences, 'divergence')}`;
    this.stream.write(
      `\nReceived ${counted(this.rows, 'row')} of ${counted(status.symbols, 'symbol')}: ${found}.\n` +
        `Computed by ${engine}. The CPU recomputed ${checked}.\n`,
    );
  }

  private report(): void {
    // The status comes once a second, so at first it is older than the rows.
    if (!this.board.status?.symbols) return;
    this.stream.write(
      `\n${this.board.health()}\n${this.board.table(SHOWN_BARGAINS)}\n${this.latestAlert ? `Alert: ${this.latestAlert}\n` : ''}`,
    );
    this.latestAlert = undefined;
  }
}
