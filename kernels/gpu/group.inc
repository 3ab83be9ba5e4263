// The part of the group kernels' language that is the same on every GPU.
#define PLUS(a, b) ((a) + (b))
#define float_at(t, i) float_of(word_at(t, i))
#define set_float(t, i, value) set_word(t, i, bits_of(value))
// This thread's share of the numbers below `count`.
#define FOR_SHARE(i, count) for (int i = group.thread; i < (count); i += group.threads)
