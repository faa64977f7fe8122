// Runs the steps listed in frame.cl. Each needs the whole result of the one before, so it has its own launch. A small
// frame has only one work-item, which runs all steps in one launch.
#ifdef __INTEL_LLVM_COMPILER
// Count windows get wrong sums where Intel's compiler joins work-items into vectors. This hint keeps them apart.
__attribute__((vec_type_hint(real8)))
#endif
kernel void walk_frame(FRAME_PARAMETERS, global const uchar *columns, global const uint *ranks, global Bits *rows, global Bits *picked, uint steps) {
  const Frame whole = THIS_FRAME, *frame = &whole;
  if (steps & GROUP_TICKS) group_ticks(frame, columns, ranks);
  if (steps & SUM_PIECES) sum_pieces(frame);
  if (steps & (FOLLOW_TICKS | WALK_WINDOWS)) walk_pieces(frame, steps & FOLLOW_TICKS, steps & WALK_WINDOWS);
  if (steps & GATHER_ROWS) pick_ticks(frame, columns, picked);
  if (steps & GATHER_ROWS) gather_rows(frame, columns, ranks, rows);
}
