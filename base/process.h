// Short cuts that only a whole program may take, and never the library within somebody else's.
#pragma once

namespace harken::base {

// Makes the allocator keep the blocks and windows of audio that are freed, for the next ones.
// Handing each back to the system costs a page fault for every thousand samples.
void keep_freed_memory();

// Says that the process is about to end. The system frees a GPU's memory far sooner than a call for
// each buffer does, so back ends then leave that to it, unless the build looks for leaks.
void announce_exit();
bool exit_announced();

}  // namespace harken::base
