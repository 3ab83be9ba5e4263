// What pick_chunks.kernel and pick_rows.kernel share. These use GLSL's vectors, which the preludes
// of Vulkan and OpenCL provide. A vec4 holds a figure for all columns, for the first range and for
// the second, side by side.
//
// A chunk is ITEMS columns for each thread of a group, and a strand is every ITEMS-th of them. Its
// summary is 2 + ITEMS quads of words: its peaks (then 1 after a NaN or plus infinity), its totals
// of exp(score - peak), and each strand's best candidates from the first and the second range.

// The words of a PickRule.
#define RULE(word) word_at(rules, row * 10 + word)
#define MASK 0
#define FIRST_RANGE 1
#define SECOND_RANGE 3
#define PREFER_SECOND 5
#define TEMPERATURE 6
#define KEY 7
#define WATCHED 8
#define MOST_PICKS 16

// Whether a mask forbids a column, and whether a column lies in a range.
#define MASK_BIT(mask, column) \
  (word_at(masks, mask * ((columns + 31) / 32) + (column >> 5)) >> (column & 31) & 1U)
#define RANGE(word) ivec2(RULE(word), RULE(word + 1))
#define WITHIN(range, column) (column >= range.x && column < range.y)

#define quad_at(t, i)                                                          \
  ivec4(word_at(t, 4 * (i)), word_at(t, 4 * (i) + 1), word_at(t, 4 * (i) + 2), \
        word_at(t, 4 * (i) + 3))
#define NO_PEAKS vec4(MINUS_INFINITY, MINUS_INFINITY, MINUS_INFINITY, 0)
#define NO_TOTALS vec4(0, 0, 0, 0)

// A candidate is its merit, as an integer in the same order, and minus its column: larger is
// better. The worst one has the column -1.
#define WORST ivec2(-0x7fffffff, 1)
#define UNBEATEN ivec2(0x7fffffff, 1)

PORTABLE ivec2 candidate_of(float merit, int column) {
  return ivec2(merit == 0 ? 0 : bits_of(merit) ^ (merit < 0 ? 0x7fffffff : 0), -column);
}
PORTABLE bool beats(ivec2 a, ivec2 b) { return a.x > b.x || (a.x == b.x && a.y > b.y); }
PORTABLE ivec2 better(ivec2 a, ivec2 b) { return beats(a, b) ? a : b; }
// The better of `best` and `candidate`, among those that come after `taken`.
PORTABLE ivec2 runner_up(ivec2 best, ivec2 candidate, ivec2 taken) {
  return beats(taken, candidate) ? better(best, candidate) : best;
}
