// Compiles the AssemblyScript in wasm/ into dist/wasm/.
import asc from 'assemblyscript/asc';

const MODULES = ['tick-sorter', 'position-book', 'dealer'];
/** 8 MB. Growing detaches the old buffer, after which V8 checks for that at every access to any typed array. */
const INITIAL_PAGES = 128;
const FLAGS = `-O3 --debug --noAssert --runtime stub --enable simd --use abort= --initialMemory ${INITIAL_PAGES}`.split(
  ' ',
);

for (const name of MODULES) {
  const { error } = await asc.main([`wasm/${name}.ts`, '--outFile', `dist/wasm/${name}.wasm`, ...FLAGS], process);
  if (error) process.exit(1);
}
