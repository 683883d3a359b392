/* PostgreSQL 13 and later, configured with --enable-dtrace. Where releases differ, a probe is here
 * once for each number of arguments. Probes without arguments need no entry. */

/* These have the names that pg_locks, pg_relation_size and pg_waldump use. */
enum lock_kind {
  relation, extend, frozenid, page, tuple, transactionid, virtualxid, spectoken, object, userlock,
  advisory, applytransaction
};
enum lock_mode {
  AccessShareLock = 1, RowShareLock, RowExclusiveLock, ShareUpdateExclusiveLock, ShareLock,
  ShareRowExclusiveLock, ExclusiveLock, AccessExclusiveLock
};
enum fork { main, fsm, vm, init };
enum resource_manager {
  XLOG, Transaction, Storage, CLOG, Database, Tablespace, MultiXact, RelMap, Standby, Heap2, Heap,
  Btree, Hash, Gin, Gist, Sequence, SPGist, BRIN, CommitTs, ReplicationOrigin, Generic,
  LogicalMessage
};

enum lwlock_mode { LW_EXCLUSIVE, LW_SHARED, LW_WAIT_UNTIL_FREE };
enum sort_type { HEAP_SORT, INDEX_SORT, DATUM_SORT, CLUSTER_SORT };

#define RELATION unsigned tablespace, unsigned database, unsigned relation
#define BLOCK enum fork fork, unsigned block, RELATION
#define LOCK unsigned field1, unsigned field2, unsigned field3, unsigned field4, \
             enum lock_kind tag_type, enum lock_mode mode
#define LWLOCK const char *tranche, enum lwlock_mode mode

provider postgresql {
  probe query__start(const char *query);
  probe query__done(const char *query);
  probe query__parse__start(const char *query);
  probe query__parse__done(const char *query);
  probe query__rewrite__start(const char *query);
  probe query__rewrite__done(const char *query);
  probe statement__status(const char *status);

  probe transaction__start(unsigned local_xid);
  probe transaction__commit(unsigned local_xid);
  probe transaction__abort(unsigned local_xid);

  probe sort__start(enum sort_type sort_type, bool unique, int keys, int work_mem_kb,
                    bool random_access, int parallel);
  probe sort__done(bool external, long space);

  probe lock__wait__start(LOCK);
  probe lock__wait__done(LOCK);
  probe lwlock__acquire(LWLOCK);
  probe lwlock__acquire__or__wait(LWLOCK);
  probe lwlock__acquire__or__wait__fail(LWLOCK);
  probe lwlock__condacquire(LWLOCK);
  probe lwlock__condacquire__fail(LWLOCK);
  probe lwlock__wait__start(LWLOCK);
  probe lwlock__wait__done(LWLOCK);
  probe lwlock__release(const char *tranche);

  probe checkpoint__start(int flags);
  probe checkpoint__done(int written, int buffers, int wal_added, int wal_removed,
                         int wal_recycled);
  probe clog__checkpoint__start(bool normal);
  probe clog__checkpoint__done(bool normal);
  probe subtrans__checkpoint__start(bool normal);
  probe subtrans__checkpoint__done(bool normal);
  probe multixact__checkpoint__start(bool normal);
  probe multixact__checkpoint__done(bool normal);
  probe buffer__checkpoint__start(int flags);
  probe buffer__sync__start(int buffers, int dirty);
  probe buffer__sync__written(int buffer);
  probe buffer__sync__done(int buffers, int written, int dirty);

  /* Up to release 15. */
  probe buffer__read__start(BLOCK, int backend, bool extend);
  probe buffer__read__done(BLOCK, int backend, bool extend, bool hit);
  probe buffer__write__dirty__start(BLOCK);
  probe buffer__write__dirty__done(BLOCK);
  /* From release 16. */
  probe buffer__read__start(BLOCK, int backend);
  probe buffer__read__done(BLOCK, int backend, bool hit);

  probe buffer__flush__start(BLOCK);
  probe buffer__flush__done(BLOCK);
  probe smgr__md__read__start(BLOCK, int backend);
  probe smgr__md__read__done(BLOCK, int backend, int bytes, int requested);
  probe smgr__md__write__start(BLOCK, int backend);
  probe smgr__md__write__done(BLOCK, int backend, int bytes, int requested);
  probe wal__insert(enum resource_manager resource_manager, unsigned char info);
};
