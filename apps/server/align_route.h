#pragma once

#include "server/service.h"

namespace harken::server {

// Takes a form with a `script` and the `transcript` of its recording, which has the times of words,
// and gives the timed script as JSON. The web page can thus show progress while it transcribes.
void serve_alignment(Service& service, HttpConnection& connection, const Request& request);

}  // namespace harken::server
