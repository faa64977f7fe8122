export type { BacktestOptions } from './backtest/backtest.js';
export type { Summary } from './backtest/summary.js';
export type { SweepOptions } from './backtest/sweep/grid.js';
export type { SweepResult } from './backtest/sweep/sweep.js';
export type { ConnectOptions } from './client/connect.js';
export type { FeedMessage } from './client/protocol.js';
export type { FeedOptions } from './feeds/feed-settings.js';
export type { ReadOptions, SourceInfo } from './files/options.js';
export * from './indicators/index.js';
export * from './library/checked.js';
export { InputError } from './market/errors.js';
export type { MarketOptions } from './market/generator.js';
export {
  type Divergence,
  type EngineInfo,
  formatIndex,
  type Row,
  type RowBatch,
  type WindowColumns,
} from './market/rows.js';
export type { Alert, BargainAlert, HealthAlert, Signal } from './market/signal.js';
export type { Tick } from './market/tick-objects.js';
export type { SkipReason, TickBatch, VenueGap } from './market/ticks.js';
export type { BatchOptions } from './pipeline/batch-ticks.js';
export type { IndicatorOptions } from './pipeline/indicators.js';
export { pacedMap } from './pipeline/paced-map.js';
export { pulled } from './pipeline/pulled.js';
export type { ServeOptions } from './server/serve.js';
export type { RunningServer } from './server/station.js';
export type { DestinationOptions } from './signals/delivery/destination.js';
export type { RuleOptions } from './signals/rules.js';
