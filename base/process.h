// Short cuts that only a whole program may take, and never the library within somebody else's.
#pragma once

namespace harken::base {

// Makes the allocator keep the blocks and windows of audio that are freed, for the next ones.
// Handing each back to the system costs a page fault for every thousand samples.
void keep_freed_memory();

// Ends the process without destroying anything, since the system frees a GPU's memory far sooner
// than a call for each buffer does. It returns only in a build that looks for leaks.
void exit_at_once(int status);

}  // namespace harken::base
