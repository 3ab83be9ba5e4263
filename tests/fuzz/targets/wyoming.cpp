// A Wyoming session.
#include "fuzz.h"
#include "stand_ins.h"

namespace harken::fuzz {

void run(std::string_view input) {
  server::Socket socket = peer(input);
  serve_wyoming(service(), socket);
  require(service().uploads.inside() == 0, "a session gives back its place");
  require(service().metrics.text().find("\"500\"") == std::string::npos,
          "the fault is the client's");
}

}  // namespace harken::fuzz
