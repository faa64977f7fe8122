import {
  boolean,
  either,
  type Fields,
  listOf,
  mapOf,
  number,
  objectWith,
  oneOf,
  record,
  type Shape,
  text,
} from '../support/shape.js';
import type { MapAccess } from './buffer.js';
import type { CalibrateOptions, Job } from './calibration.js';
import type { BuildOptions, SourceFile } from './program.js';
import type { CommandOptions, TransferOptions } from './queue.js';
import type { Range } from './range.js';
import type { Cost } from './shares.js';
import type { SplitOptions } from './split.js';

// The options of this library's functions. A new option needs a line here, and the compiler says so.

const DEVICE = objectWith('one of listDevices()', 'handle');
const EVENTS = listOf(objectWith('an event', 'done'));
/** NaN passes here, to get the `RangeError` of any other wrong size. */
const SIZE: Shape<number> = { ...number, fits: (value) => typeof value === 'number' };
const SIZES = either(SIZE, listOf(SIZE));
const BUILD_FIELDS: Fields<BuildOptions> = {
  defines: mapOf(either(text, number)),
  flags: listOf(text),
  cache: boolean,
};

export const DEVICE_CHOICE = either(either(text, number), DEVICE);
export const SOURCE = either(text, listOf(record<SourceFile>({ name: text, text }, 'name', 'text')));
export const SOURCE_PATHS = listOf(either(text, objectWith('a URL', 'href')));
export const BUILD_OPTIONS = record<BuildOptions>(BUILD_FIELDS);
export const SPLIT_OPTIONS = record<SplitOptions>({ ...BUILD_FIELDS, devices: listOf(DEVICE) });
export const COMMAND_OPTIONS = record<CommandOptions>({ after: EVENTS });
export const TRANSFER_OPTIONS = record<TransferOptions>({ after: EVENTS, offset: SIZE });
export const CALIBRATE_OPTIONS = record<CalibrateOptions>({ afresh: boolean });
export const MAP_ACCESS: Shape<MapAccess> = oneOf(['read', 'write', 'read-write']);
export const COSTS = listOf(record<Cost>({ fixedMs: number, workMs: number }, 'fixedMs', 'workMs'));

export const JOB = record<Job>({
  launches: number,
  uploadBytes: number,
  downloadBytes: number,
  pinnedBytes: number,
  operations: number,
  kernelMs: number,
});

export const PADDED_RANGE = record<Extract<Range, { items: number }>>({ items: SIZE, groupSize: SIZE }, 'items');
export const GRID_RANGE = record<Extract<Range, { global: unknown }>>({ global: SIZES, local: SIZES }, 'global');
