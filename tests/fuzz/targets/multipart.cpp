// HTTP requests with a form, as far as the fields' meaning.
#include "server/net/multipart.h"

#include "fuzz.h"
#include "server/audio_form.h"
#include "stand_ins.h"

namespace harken::fuzz {
namespace {

using namespace server;

std::string parts_of(std::string_view body, size_t piece) {
  std::string parts;
  try {
    MultipartReader reader("multipart/form-data; boundary=edge",
                           {[&](const std::string& name) { parts += '<' + name + '>'; },
                            [&](std::string_view bytes) { parts += bytes; }});
    for (size_t at = 0; at < body.size(); at += piece) reader.feed(body.substr(at, piece));
    reader.finish();
  } catch (const HttpError&) {
    return "refused";
  }
  return parts;
}

void serve(HttpConnection& connection) {
  try {
    while (const auto request = connection.next_request()) {
      Spool upload;
      parse_audio_form(read_form(service().options, connection, *request, upload), {});
      connection.respond(200, "text/plain", "");
    }
  } catch (const HttpError& error) {
    require(error.status / 100 == 4, "the fault is the client's");
    connection.respond(error.status, "application/json", error_json(error));
  }
}

}  // namespace

void run(std::string_view input) {
  Socket socket = peer(input);
  require(parts_of(input, input.size()) == parts_of(input, socket.state().piece),
          "a form means the same however it is cut up");
  try {
    HttpConnection connection(socket, service().shutdown);
    serve(connection);
  } catch (const Disconnected&) {
    return;
  }
}

}  // namespace harken::fuzz
