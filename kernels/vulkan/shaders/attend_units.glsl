// As attend_rows.glsl, on cooperative matrices, for up to one unit of queries.
//
// Each subgroup is a team, which takes KEYS keys at a time and waits for no other. It lays them and
// their values on its desk as halves, while the next ones are on their way to its registers.
#include "shares.glsl"

layout(constant_id = 12) const uint SUBGROUP = 32;
layout(constant_id = 14) const uint KEYS = 32;

#define UNIT_K UNIT_N
#define LANE gl_SubgroupInvocationID
#define HEAD 64
const uint UNITS_M = 1, TEAMS = THREADS / SUBGROUP;
const uint PITCH = 9;
// In the end a desk's row holds a query's sums, then a unit's width each of its peak and its total.
const uint LAST_PITCH = 16 + UNIT_N / 2 + 1;
const uint DESK = 2 * KEYS * PITCH > UNIT_M * LAST_PITCH ? 2 * KEYS * PITCH : UNIT_M * LAST_PITCH;

shared uvec4 desks[TEAMS * DESK];

SumUnit scores[1][KEYS / UNIT_N], sums[1][64 / UNIT_N];
LeftUnit weights[1][KEYS / UNIT_K], queries[64 / UNIT_K];
uint key_count;
const float HEADROOM = 8;

#include "register_softmax.glsl"

void share_desk() {
  controlBarrier(gl_ScopeSubgroup, gl_ScopeSubgroup, gl_StorageSemanticsShared,
                 gl_SemanticsAcquireRelease);
}

#ifdef ROUNDED
const uint BLOCKS = 4;  // In a key.
#else
const uint BLOCKS = 8;
#endif
const uint LOADS = KEYS * BLOCKS / SUBGROUP;

uvec4 next_keys[LOADS], next_values[LOADS];

uint load_row(uint i) { return LANE / BLOCKS + i * (SUBGROUP / BLOCKS); }

#ifdef ROUNDED
uint next_key_peaks[LOADS], next_value_peaks[LOADS];  // The words that hold them.

void fetch_key(uint i, uint number) {
  next_keys[i] = k_blocks[k_offset / 4 + number * 4 + LANE % 4];
  next_values[i] = v_blocks[v_offset / 4 + number * 4 + LANE % 4];
  next_key_peaks[i] = key_peaks_words[(key_peaks_offset + number) / 2];
  next_value_peaks[i] = value_peaks_words[(value_peaks_offset + number) / 2];
}

// Levels are set into the mantissas of halves whose unit is 1/128. The middle two of every four
// change places, and so they do in the queries and the results.
uvec2 halves_of(uint word, float16_t scale) {
  precise f16vec2 even = unpackFloat2x16(word & 0x00ff00ffu ^ 0x48804880u) - 9.0hf;
  precise f16vec2 odd = unpackFloat2x16(word >> 8 & 0x00ff00ffu ^ 0x48804880u) - 9.0hf;
  return uvec2(packFloat2x16(even * scale), packFloat2x16(odd * scale));
}
vec4 in_desk_order(vec4 quad) { return quad.xzyw * (128.0 / 127); }

void lay_levels(uint at, uvec4 levels, uint peaks, uint place) {
  const float16_t peak = unpackFloat2x16(peaks >> place % 2 * 16).x;
  desks[at] = uvec4(halves_of(levels.x, peak), halves_of(levels.y, peak));
  desks[at + 1] = uvec4(halves_of(levels.z, peak), halves_of(levels.w, peak));
}

void lay_key(uint desk, uint i, uint number) {
  const uint at = desk + load_row(i) * PITCH + LANE % 4 * 2;
  lay_levels(at, next_keys[i], next_key_peaks[i], key_peaks_offset + number);
  lay_levels(at + KEYS * PITCH, next_values[i], next_value_peaks[i], value_peaks_offset + number);
}
#else
void fetch_key(uint i, uint number) {
  next_keys[i] = k_blocks[k_offset / 8 + number * 8 + LANE % 8];
  next_values[i] = v_blocks[v_offset / 8 + number * 8 + LANE % 8];
}

vec4 in_desk_order(vec4 quad) { return quad; }

void lay_key(uint desk, uint i, uint number) {
  const uint at = desk + load_row(i) * PITCH + LANE % 8;
  desks[at] = next_keys[i];
  desks[at + KEYS * PITCH] = next_values[i];
}
#endif

// Keys past the end repeat the last one and get no weight.
uint number_of(uint first, uint i) { return key_number(min(first + load_row(i), key_count - 1)); }

void load_queries(uint desk) {
  UNROLLED(i, UNIT_M * 8 / SUBGROUP) {
    const uint octet = LANE + i * SUBGROUP;
    desks[desk + octet / 8 * PITCH + octet % 8] = pack_octet(
        Octet(in_desk_order(query_quad(2 * octet)), in_desk_order(query_quad(2 * octet + 1))));
  }
  share_desk();
  UNROLLED(d, 64 / UNIT_K) coopMatLoad(queries[d], desks, desk + d * UNIT_K / 8, PITCH, BY_ROWS);
}

void attend_to_desk(uint desk, uint first) {
  UNROLLED(j, KEYS / UNIT_N) scores[0][j] = SumUnit(0.0);
  UNROLLED(d, 64 / UNIT_K) UNROLLED(j, KEYS / UNIT_N) {
    RightUnit key;
    coopMatLoad(key, desks, desk + j * UNIT_N * PITCH + d * UNIT_K / 8, PITCH, BY_COLUMNS);
    scores[0][j] = coopMatMulAdd(queries[d], key, scores[0][j]);
  }
  weigh_keys(first);
  UNROLLED(d, KEYS / UNIT_K) UNROLLED(j, 64 / UNIT_N) {
    RightUnit value;
    coopMatLoad(value, desks, desk + (KEYS + d * UNIT_K) * PITCH + j * UNIT_N / 8, PITCH, BY_ROWS);
    sums[0][j] = coopMatMulAdd(weights[0][d], value, sums[0][j]);
  }
}

// Leaves each team's partial results on its desk.
void attend(uint rows, uint begin, uint end) {
  const uint desk = gl_SubgroupID * DESK;
  key_count = end;
  if (begin < end) UNROLLED(i, LOADS) fetch_key(i, number_of(begin + gl_SubgroupID * KEYS, i));
  load_queries(desk);
  start_softmax();
  UNROLLED(j, 64 / UNIT_N) sums[0][j] = SumUnit(0.0);
  // All teams take equally many steps, because lavapipe's barriers always span the work-group.
  for (uint step = begin; step < end; step += TEAMS * KEYS) {
    const uint first = step + gl_SubgroupID * KEYS;
    share_desk();
    UNROLLED(i, LOADS) lay_key(desk, i, number_of(first, i));
    UNROLLED(i, LOADS) fetch_key(i, number_of(first + TEAMS * KEYS, i));
    share_desk();
    if (first < end) attend_to_desk(desk, first);
  }
  SumUnit total;
  coopMatReduceNV(total, totals[0], gl_CooperativeMatrixReduceRowNV, plus);
  share_desk();
  UNROLLED(j, 64 / UNIT_N) coopMatStore(sums[0][j], desks, desk + j * UNIT_N / 4, LAST_PITCH, BY_ROWS);
  coopMatStore(peaks[0], desks, desk + 16, LAST_PITCH, BY_ROWS);
  coopMatStore(total, desks, desk + 16 + UNIT_N / 4, LAST_PITCH, BY_ROWS);
  barrier();
}

Share share_of_team(uint team, uint quad) {
  const uint first = team * DESK + quad / 16 * LAST_PITCH;
  return Share(in_desk_order(uintBitsToFloat(desks[first + quad % 16])),
               uintBitsToFloat(desks[first + 16].x),
               uintBitsToFloat(desks[first + 16 + UNIT_N / 4].x));
}

JOINING(join_teams, share_of_team, TEAMS)
