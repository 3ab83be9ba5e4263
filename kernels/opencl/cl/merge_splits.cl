// Joins the softmaxes that row_attention.cl made over spans of the keys. For each row, head and
// split, `partials` has 16 quads of weighted sums, then (peak, total weight). A work-item takes one
// quad of `out`.

KERNEL merge_splits(const global float4* partials, TENSOR(out), int splits) {
  const Tensor out = OPEN(out);
  const uint n = get_global_id(0), quads = out.columns / 4;
  if (n >= out.rows * quads) return;
  partials += n / 16 * splits * 17;
  float peak = -MAXFLOAT;
  for (int s = 0; s < splits; ++s) peak = fmax(peak, partials[s * 17 + 16].x);
  float4 sum = 0;
  float total = 0;
  for (int s = 0; s < splits; ++s) {
    const float fade = exp2(partials[s * 17 + 16].x - peak);
    sum += partials[s * 17 + n % 16] * fade;
    total += partials[s * 17 + 16].y * fade;
  }
  store4(out, n / quads, n % quads * 4, total == 0 ? (float4)0 : sum / total);
}
