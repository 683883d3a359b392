// The signals that end a run with its summary.
#pragma once

namespace sdt {

// From now on SIGINT, SIGTERM and SIGHUP only ask to stop, and interrupt a wait. One that comes a
// second after the first kills.
void catch_stop_signals();
bool stop_was_asked();
// Whether it was by Ctrl-C, which the terminal sends to our whole process group.
bool stop_was_typed();
// Whether it was by SIGTERM or SIGHUP, whose sender is not there to read the rest.
bool end_was_demanded();
// Forgets the request, so that the next one asks and does not kill.
void forget_stop_request();

}  // namespace sdt
