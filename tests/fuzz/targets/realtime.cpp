// A realtime session, one event on each line.
#include "fuzz.h"
#include "stand_ins.h"

namespace harken::fuzz {

void run(std::string_view input) {
  server::Socket socket = peer(input);
  server::HttpConnection connection(socket, service().shutdown);
  try {
    serve_realtime(service(), connection, {});
  } catch (const server::Disconnected&) {
    require(socket.state().unread.empty(), "a session lasts until the client leaves");
    return;
  }
  require(false, "no event ends a session");
}

}  // namespace harken::fuzz
