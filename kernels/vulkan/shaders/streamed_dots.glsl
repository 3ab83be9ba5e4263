// The integer arithmetic of matmul_streamed.comp. Every octet of `a` has a scale of its own.
shared uvec4 rounded[ROWS * ROUNDED_OCTETS];  // Its bytes, its scale and its total.

void round_rows(uint first_row) {
  for (uint octet = THREAD; octet < ROUNDED_OCTETS; octet += THREADS) {
    Octet x[ROWS];
    UNROLLED(r, ROWS) x[r] = input_octet(first_row, r, octet * 8);
    UNROLLED(r, ROWS) {
      const uint peak = raise_peak(LEAST_PEAK, x[r]);
      const uvec2 bytes = rounded_bytes(x[r], peak, FORMAT == INT4);
      rounded[r * ROUNDED_OCTETS + octet] =
          uvec4(bytes, scale_and_total(peak, add_bytes(EMPTY_SUM, bytes)));
    }
  }
  barrier();
}

void multiply_piece(uint first_row, uint k, Raw piece[OUTPUTS]) {
  uvec2 w[OUTPUTS][PIECE_OCTETS];
  UNROLLED(j, OUTPUTS) UNROLLED(octet, PIECE_OCTETS) {
    w[j][octet] = weight_bytes(piece[j].low, octet, FORMAT == INT4);
  }
  UNROLLED(r, ROWS) {
    float products[OUTPUTS], inputs = 0;
    UNROLLED(j, OUTPUTS) products[j] = 0;
    UNROLLED(octet, PIECE_OCTETS) {
      const uvec4 x = rounded[r * ROUNDED_OCTETS + k / 8 + octet];
      inputs += uintBitsToFloat(x.w);
      UNROLLED(j, OUTPUTS) {
        const int sum = add_dot(add_dot(EMPTY_SUM, x.x, w[j][octet].x), x.y, w[j][octet].y);
        products[j] = fma(value_of(sum), uintBitsToFloat(x.z), products[j]);
      }
    }
    UNROLLED(j, OUTPUTS) {
      const vec2 line = scale_and_offset(piece[j]);
      sums[r][j] = fma(line.x, products[j], fma(line.y, inputs, sums[r][j]));
    }
  }
}
