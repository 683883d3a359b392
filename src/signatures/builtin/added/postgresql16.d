/* What PostgreSQL 16 has added to ../postgresql.d. */
enum fork { main, fsm, vm, init };
#define EXTENSION enum fork fork, unsigned tablespace, unsigned database, unsigned relation, \
                  int backend, unsigned blocks

provider postgresql {
  probe buffer__extend__start(EXTENSION);
  probe buffer__extend__done(EXTENSION, unsigned first_block);
};
