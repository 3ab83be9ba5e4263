// Short cuts that only a whole program may take, and never the library within somebody else's.
#pragma once

namespace harken::base {

// Makes the allocator keep the blocks and windows of audio that are freed, for the next ones.
// Handing each back to the system costs a page fault for every thousand samples.
void keep_freed_memory();

// Makes threads use the blocks that others have freed. glibc would give each connection's thread a
// heap of its own, up to eight for each core, and every heap keeps the most that it has ever held.
// Call it before any thread starts.
void share_freed_memory();

// Says that the process is about to end. The system frees a GPU's memory far sooner than a call for
// each buffer does, so back ends then leave that to it, unless the build looks for leaks.
void announce_exit();
bool exit_announced();

}  // namespace harken::base
