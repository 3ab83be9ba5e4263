// Which way a subtitle's lines run, and the invisible marks that tell a player.
#pragma once

#include <string>
#include <string_view>

namespace harken::output {

// Above zero for a text that reads from right to left, and zero for one with no letters.
int right_to_left_lead(std::string_view text);

// libass lays out every line from left to right, and browsers go by a line's first letter. This
// gives both the direction of the sentence. A line with nothing right-to-left about it is
// unchanged.
std::string directed(std::string line, bool right_to_left);

// The same for a line that may have one word between <u> and </u>. libass lays out the text on
// either side of a tag apart, from the left, so the parts are written in the order in which they
// are seen.
std::string directed_around_tag(std::string line, bool right_to_left);

}  // namespace harken::output
