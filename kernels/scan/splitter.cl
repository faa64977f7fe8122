// Cuts a line into fields. It finds their ends 64 bytes at a time, so that no field waits for the one before it to
// be read, and a processor can work on several at once.

typedef struct {
  Bytes next; // where the next field starts
  Bytes base;
  ulong stops; // a bit for each byte from `base` on that is yet to end a field
} Splitter;

#define IS_STOP(text) ((text == (char)SEPARATOR) | (text == (char)'\n') | (text == (char)'\r') | (text == (char)'"'))

#ifdef __AVX2__
typedef char Text __attribute__((ext_vector_type(32), aligned(1)));

INLINE ulong stops_in_32(Bytes at) { return (uint)__builtin_ia32_pmovmskb256(IS_STOP(*(global const Text *)at)); }
#else
INLINE ulong stops_in_16(Bytes at) {
  const char16 text = as_char16(vload16(0, at));
  // The product gathers a bit of each byte in its top byte.
  const ulong2 bits = (as_ulong2(IS_STOP(text)) & EACH_BYTE(1)) * 0x0102040810204080UL >> 56;
  return bits.x | bits.y << 8;
}

INLINE ulong stops_in_32(Bytes at) { return stops_in_16(at) | stops_in_16(at + 16) << 16; }
#endif

INLINE ulong stops_in_64(Bytes at) { return stops_in_32(at) | stops_in_32(at + 32) << 32; }

// It ends at a separator, a line end or a quote; the caller checks which.
INLINE void next_field(Splitter *splitter, Field *field) {
  while (splitter->stops == 0) splitter->stops = stops_in_64(splitter->base += 64);
  const Bytes start = splitter->next, end = splitter->base + lowest_bit(splitter->stops);
  splitter->stops &= splitter->stops - 1;
  splitter->next = end + 1;
  *field = (Field){start, end - start};
}
