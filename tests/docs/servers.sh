# shellcheck shell=bash disable=SC2034
# The running servers that recipes attach to. Each sets the variable that the page has for its pid.
# They listen on the loopback of the runner's own network.

await() {
  local tries
  for ((tries = 0; tries < 3000; tries++)); do
    "$@" >/dev/null 2>&1 && return
    sleep 0.02
  done
  "$@"
}

start_postgres() {
  local as_owner=()
  ((EUID != 0)) || as_owner=(setpriv --reuid=nobody --regid=nogroup --clear-groups)
  export PATH=/usr/lib/postgresql/15/bin:$PATH PGHOST=$PWD PGUSER=shop PGDATABASE=postgres
  "${as_owner[@]}" initdb -D data -U shop -A trust --no-sync --no-locale || return
  "${as_owner[@]}" postgres -D data -k "$PWD" -c listen_addresses= -c shared_buffers=16MB \
    -c fsync=off -c autovacuum=off &
  postmaster=$!
  await psql -c 'create table orders as select generate_series(1, 100000) as id' \
    -c 'vacuum analyze orders' -v ON_ERROR_STOP=1
}

# A session that takes its queries from the descriptor 3.
start_session() {
  mkfifo queries
  exec 3<>queries
  psql -At <queries >session.out 2>&1 &
  echo 'select pg_backend_pid();' >&3
  await test -s session.out && backend=$(<session.out)
}

# Holds a lock on `orders` until $1, a query, has waited for it.
block_query() {
  echo "begin; lock table orders; select 'locked';" >&3
  await grep locked session.out
  psql -c "$1" &
  await sh -c "psql -Atc 'select 1 from pg_locks where not granted' | grep 1"
  echo 'select pg_sleep(0.2); commit;' >&3
  wait $!
}

start_nginx() {
  openssl req -x509 -newkey ed25519 -nodes -subj /CN=localhost -keyout key.pem -out cert.pem
  cat >nginx.conf <<END
daemon off; master_process off; pid nginx.pid;
events {}
http {
  access_log off; server_tokens off; ssl_certificate cert.pem; ssl_certificate_key key.pem;
  $(printf '%s_temp_path .; ' client_body proxy fastcgi uwsgi scgi)
  server { listen 127.0.0.1:8080; listen 127.0.0.1:8443 ssl; return 200 "served\n"; }
}
END
  nginx -e stderr -p "$PWD" -c nginx.conf &
  nginx=$!
  await curl 127.0.0.1:8080
}

start_redis() {
  redis-server --bind 127.0.0.1 --save '' --enable-debug-command yes &
  redis=$!
  await redis-cli ping
}

start_php() {
  cat >index.php <<'END'
<?php usleep($_SERVER["REQUEST_URI"] == "/search" ? 50000 : 0);
END
  php -S 127.0.0.1:8080 &
  php=$!
  await curl 127.0.0.1:8080
}
