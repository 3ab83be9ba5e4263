// An upload's form. Each field is taken out as it is read, so that those which nothing reads are
// left over, and can be reported.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "harken/option_table.h"
#include "server/job.h"

namespace harken::server {

using FormFields = std::multimap<std::string, std::string>;

inline constexpr const char* references_field = "known_speaker_references";

// Reads the request's body: the file into `upload`, the rest into the result. With
// `make_room`, known speakers' samples may pass the limit on text, once that has been called.
FormFields read_form(const ServerOptions& server, HttpConnection& connection,
                     const Request& request, Spool& upload,
                     const std::function<void()>& make_room = {});

// Without surrounding spaces. A blank value counts as none.
std::vector<std::string> take_all(FormFields& fields, const std::string& name);
std::string take_last(FormFields& fields, const std::string& name);
// Repeats make a list, for an option that is one; otherwise the last counts.
void take_option(FormFields& fields, const std::string& name, const options::Option& option);

// Each option of the table by its name, and OpenAI's names for some of them.
void take_options(FormFields& fields, TranscribeOptions& options);
// One of `served`, by default the first.
std::string take_response_format(FormFields& fields, const std::vector<std::string>& served);
// Takes the model, limits the prompt, and warns of every field that is still left.
void finish_job(FormFields& fields, UploadJob& job);

}  // namespace harken::server
