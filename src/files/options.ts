/** How to read fields and which ticks to keep. It is plain data, so that worker threads can be given it. */
export interface FieldOptions {
  /** A layout's name, for a file that is not recognised by itself. */
  readonly layout?: string;
  /** `time,symbol,,price,size` names the columns in order; `time=ts,price=px` names them by their headers. */
  readonly columns?: string;
  /** For a file with no symbol column. */
  readonly symbol?: string;
  /** For a file whose times have no date, as `2026-01-15`. */
  readonly date?: string;
  /** The order of a date's parts: `dmy`, `mdy`, `ymd`, or a pattern such as `DD/MM/YYYY`. */
  readonly dateFormat?: string;
  /** What a time that is only digits counts. */
  readonly timeFormat?: TimeFormat;
  /** The zone of times that name none, and of the default session. */
  readonly timezone?: string;
  readonly decimalMark?: DecimalMark;
  /** Of text that is not UTF-8 and has no byte order mark, such as `gbk`. */
  readonly encoding?: string;
  /** What the size column holds: each trade's size, a running total, the last trade's until the next, or a sell's with a minus. */
  readonly sizes?: SizeKind;
  /** How long each bar is, such as `5m`, where the file's name and times do not show it. */
  readonly barLength?: string;
  /** Whether a bar's time is its start, as for most vendors, or its end. */
  readonly barTime?: BarTime;
  /** The start of the range. Earlier ticks come as warm-up batches, which fill the windows and give no output. */
  readonly from?: string;
  /** The range's end, which it does not include. */
  readonly to?: string;
  readonly symbols?: readonly string[];
  readonly excludeConditions?: readonly string[];
  readonly quoteExchange?: string;
  readonly quoteSizeMultiplier?: number;
  /** Counts rows that cannot be read, in place of stopping at the first. */
  readonly skipBadRows?: boolean;
}

/** The options that may differ from one file of a run to the next. */
export type FileOptions = Omit<FieldOptions, 'from' | 'to' | 'symbols'>;

/** The path of a file, a folder or a zip, perhaps with options that outweigh the run's. */
export type TickFile = string | (FileOptions & { readonly path: string });

export const pathOf = (file: TickFile): string => (typeof file === 'string' ? file : file.path);

export const SIZE_KINDS = ['each', 'total', 'last', 'signed'] as const;
export type SizeKind = (typeof SIZE_KINDS)[number];

export const BAR_TIMES = ['start', 'end'] as const;
export type BarTime = (typeof BAR_TIMES)[number];

export const TIME_FORMATS = ['epoch', 'seconds-of-day', 'ms-of-day', 'hhmmss'] as const;
export type TimeFormat = (typeof TIME_FORMATS)[number];

export const DECIMAL_MARKS = ['point', 'comma'] as const;
export type DecimalMark = (typeof DECIMAL_MARKS)[number];

export const TIE_RULES = ['trades-first', 'quotes-first'] as const;
export type TieRule = (typeof TIE_RULES)[number];

/** What a file turned out to be. */
export interface SourceInfo {
  readonly file: string;
  readonly layout: string;
  /** The zone whose midnight starts its sessions. */
  readonly zone: string;
  readonly quotesPerExchange: boolean;
  /** Its trades may say which side was the aggressor. */
  readonly hasSides: boolean;
  /** Present if its rows are bars: the end of a bar at which its time lies. */
  readonly barTime?: BarTime;
}

/** Each option but the callbacks is the command-line flag of the same name. */
export interface ReadOptions extends FieldOptions {
  readonly ties?: TieRule;
  /** A large CSV or Arrow file is scanned on the OpenCL device too, unless the engine is `cpu`. */
  readonly engine?: 'auto' | 'opencl' | 'cpu';
  readonly device?: string | number;
  /** Worker threads for a large file: all for text, and fewer for Arrow or Parquet. By default one a core, up to 8; 0 reads on the main thread alone. */
  readonly threads?: number;
  /** Called once for each file, before its ticks. */
  readonly onSource?: (source: SourceInfo) => void;
  /** The total is unknown for a pipe. */
  readonly onProgress?: (readBytes: number, totalBytes: number | undefined) => void;
  /** Called when a merge ends, with the number of quotes whose time a trade in another file shares. */
  readonly onTies?: (tiedQuotes: number) => void;
  /** Receives one-line notices. By default they go to standard error. */
  readonly onNotice?: (notice: string) => void;
}

/** What the product's own runs may add to `ReadOptions`. */
export interface InternalReadOptions {
  /** About how many ticks a batch should hold. */
  readonly batchTicks?: number;
  /** A text file that would make fewer gets shorter ones. */
  readonly leastBatches?: number;
  /** The most threads that decode columns for this one. Fewer than usual keep up with a slower consumer. */
  readonly decodingThreads?: number;
  readonly deviceTimeoutMs?: number;
  /** The name of a use that has no place for bars, which are then refused. */
  readonly ticksOnlyFor?: string;
  /** Nothing will look at the bids' sizes, so a reader may leave them zero. */
  readonly ignoresBidSizes?: boolean;
}
