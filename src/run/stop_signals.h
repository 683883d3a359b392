// The signals that steer a run: those that end it with its summary, and the one for a snapshot.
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

// From now on SIGUSR1 asks for a snapshot.
void catch_snapshot_signal();
// Whether it has since the last call.
bool take_snapshot_request();

}  // namespace sdt
