#!/bin/sh
# Records what customers add to their carts with perf, and prints it. Needs root, and sdt-attach on
# the PATH.
#   shop_perf.sh build/examples/shop 100
set -eu

if [ $# -ne 2 ]; then
  echo "usage: $0 SHOP REQUESTS" >&2
  exit 2
fi
shop=$1
group=shop_perf_$$ # events are system-wide, so each run has its own
work=$(mktemp -d)

clean_up() {
  sdt-attach --remove --group "$group" -e shop:add "$shop" >/dev/null || true
  rm -r "$work"
}
trap clean_up EXIT
trap 'exit 1' HUP INT TERM

sdt-attach --group "$group" -e shop:add "$shop" >/dev/null
perf record --quiet --no-buildid --no-bpf-event -o "$work/perf.data" -e "$group:add" -- "$shop" "$2"
perf script -i "$work/perf.data" -F time,trace
