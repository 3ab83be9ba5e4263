// What attention on cooperative matrices keeps for each subgroup: the sums of its ROWS queries, the
// weights of one step's KEYS, and a desk in shared memory through which its matrices come and go.
// The including file defines ROWS, HEAD, DESK_COLUMNS and KEYS_ON_DESKS.
layout(constant_id = 12) const uint SUBGROUP = 32;
layout(constant_id = 14) const uint KEYS = 64;  // 32 or 64

const uint SUBGROUPS = THREADS / SUBGROUP;
const uint DESK_PITCH = DESK_COLUMNS / 4 + 1;
const uint UNITS_M = ROWS / UNIT_M;
// Weights may grow to 2^8 before the sums are scaled down, which is then rarely needed.
const float HEADROOM = 8;

const uint DESKS = SUBGROUPS * ROWS * DESK_PITCH, KEY_BLOCKS = KEYS * (HEAD / 8 + 1);
shared uvec4 desks[KEYS_ON_DESKS && KEY_BLOCKS > DESKS ? KEY_BLOCKS : DESKS];

SumUnit scores[UNITS_M][KEYS / UNIT_N];
LeftUnit weights[UNITS_M][KEYS / UNIT_K];
SumUnit sums[UNITS_M][HEAD / UNIT_N];

uint desk(uint row) { return (gl_SubgroupID * ROWS + row) * DESK_PITCH; }

void share_desk() {
  controlBarrier(gl_ScopeSubgroup, gl_ScopeSubgroup, gl_StorageSemanticsShared,
                 gl_SemanticsAcquireRelease);
}
