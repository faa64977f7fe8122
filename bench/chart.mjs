// node bench/chart.mjs RESULTS.json...: draws the README's chart from what `npm run bench -- csv arrow --json RESULTS.json`
// wrote on each machine.
import { readFileSync, writeFileSync } from 'node:fs';
import { barChart } from '../dist/charts/bar-chart.js';
import { COLOURS, MUTED_COLOUR } from '../dist/charts/svg.js';

const runs = process.argv.slice(2).map((path) => JSON.parse(readFileSync(path, 'utf8')));
const WORK = { csv: 'CSV, one window', arrow: 'Nine windows' };

const barsOf = (row, { machine, results }) =>
  results[row][0].rows.map(([program, seconds]) => ({
    name: `${WORK[row]}, ${/\d+ cores/.exec(machine)}: ${program.split(' ')[0]}`,
    value: Number.parseFloat(seconds),
    text: `${Number.parseFloat(seconds).toFixed(1)} s`,
    colour: program.startsWith('Tickwright') ? COLOURS[0] : MUTED_COLOUR,
  }));
const bars = Object.keys(WORK).flatMap((row) => runs.flatMap((run) => barsOf(row, run)));
const title = `From a file of ${runs[0].options.ticks / 1e6} million ticks to a summary; shorter is faster`;
writeFileSync(`${import.meta.dirname}/../docs/images/speed.svg`, `${barChart(title, bars).text}\n`);
