#include "server/align_route.h"

#include "base/json_limits.h"
#include "harken/align.h"
#include "harken/output.h"
#include "server/net/multipart.h"

namespace harken::server {
namespace {

Transcript parse_field(Transcript (*parse)(std::string_view), Spool& bytes,
                       const std::string& name) {
  try {
    return parse(bytes.take(bytes.size()));
  } catch (const Error& error) {
    throw HttpError(describe(error).status, name + ": " + error.what(), name);
  }
}

}  // namespace

void serve_alignment(Service& service, HttpConnection& connection, const Request& request) {
  Spool script;
  Spool heard;
  Spool* field = nullptr;
  const auto begin_part = [&](const std::string& name) {
    field = name == "script" ? &script : name == "transcript" ? &heard : nullptr;
    if (field == nullptr || !field->empty()) {
      throw HttpError(400, "the form takes one 'script' and one 'transcript'");
    }
  };
  MultipartReader reader(
      request.header("content-type"),
      {.begin_part = begin_part, .append = [&](std::string_view bytes) { field->append(bytes); }});
  connection.read_body(base::max_transcript_bytes,
                       [&](std::string_view bytes) { reader.feed(bytes); });
  reader.finish();

  Spool reply;
  {
    const uint64_t size = script.size() + heard.size();
    Gate& gate =
        size <= small_transcript_bytes ? service.small_formattings : service.large_formattings;
    const Gate::Pass place = gate.enter(size, [&] { connection.attend(); });
    const Transcript text = parse_field(parse_script, script, "script");
    const Transcript timed = align(text, parse_field(parse_transcript, heard, "transcript"));
    reply.append(render(timed, Format::json));
    add_warning_headers(connection, timed.warnings, timed.incomplete);
  }
  connection.respond(200, "application/json", reply);
}

}  // namespace harken::server
