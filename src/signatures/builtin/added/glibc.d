/* The GNU C library, configured with --enable-systemtap. Before 2.34, threads were libpthread's. */
#define JUMP void *buffer, int value, void *target
#define JUMPS \
  probe setjmp(void *buffer, bool saves_mask, void *target); \
  probe longjmp(JUMP); \
  probe longjmp_target(JUMP);
#define FUTEXES \
  probe lll_lock_wait(void *futex); \
  probe lll_lock_wait_private(void *futex);
#define THREADS \
  probe pthread_create(void *thread_out, void *attributes, void *function, void *data); \
  probe pthread_start(void *thread, void *function, void *data); \
  probe pthread_join(void *thread); \
  probe pthread_join_ret(void *thread, int error, void *result); \
  probe mutex_init(void *mutex); \
  probe mutex_destroy(void *mutex); \
  probe mutex_entry(void *mutex); \
  probe mutex_acquired(void *mutex); \
  probe mutex_release(void *mutex); \
  probe mutex_timedlock_entry(void *mutex, void *deadline); \
  probe mutex_clocklock_entry(void *mutex, int clock, void *deadline); \
  probe mutex_timedlock_acquired(void *mutex); \
  probe cond_init(void *cond, void *attributes); \
  probe cond_destroy(void *cond); \
  probe cond_wait(void *cond, void *mutex); \
  probe cond_signal(void *cond); \
  probe cond_broadcast(void *cond); \
  probe rdlock_entry(void *rwlock); \
  probe rdlock_acquire_read(void *rwlock); \
  probe wrlock_entry(void *rwlock); \
  probe wrlock_acquire_write(void *rwlock); \
  probe rwlock_unlock(void *rwlock); \
  probe rwlock_destroy(void *rwlock);
#define HEAP void *heap, size_t size
#define SETTING size_t value, size_t previous

provider libc {
  JUMPS FUTEXES THREADS

  probe memory_sbrk_more(void *address, long size);
  probe memory_sbrk_less(void *address, long size);
  probe memory_heap_new(HEAP);
  probe memory_heap_free(HEAP);
  probe memory_heap_more(HEAP);
  probe memory_heap_less(HEAP);
  probe memory_arena_new(void *arena, size_t size);
  probe memory_arena_retry(size_t size, void *arena);
  probe memory_arena_reuse(void *arena, void *avoided);
  probe memory_arena_reuse_wait(void *mutex, void *arena, void *avoided);
  probe memory_arena_reuse_free_list(void *arena);
  probe memory_malloc_retry(size_t size);
  probe memory_calloc_retry(size_t size);
  probe memory_realloc_retry(size_t size, void *block);
  probe memory_memalign_retry(size_t size, size_t alignment);
  probe memory_tcache_double_free(void *block, size_t bin);

  probe memory_mallopt(int parameter, int value);
  probe memory_mallopt_arena_max(SETTING);
  probe memory_mallopt_arena_test(SETTING);
  probe memory_mallopt_mxfast(SETTING);
  probe memory_mallopt_perturb(int value, int previous);
  probe memory_mallopt_mmap_max(int value, int previous, bool was_fixed);
  probe memory_mallopt_mmap_threshold(SETTING, bool was_fixed);
  probe memory_mallopt_top_pad(SETTING, bool was_fixed);
  probe memory_mallopt_trim_threshold(SETTING, bool was_fixed);
  probe memory_mallopt_free_dyn_thresholds(size_t mmap_threshold, size_t trim_threshold);
  probe memory_tunable_tcache_count(SETTING);
  probe memory_tunable_tcache_max_bytes(SETTING);
  probe memory_tunable_tcache_unsorted_limit(SETTING);
};

provider libpthread {
  FUTEXES THREADS
};

#define NAMESPACE long namespace, void *r_debug

provider rtld {
  JUMPS FUTEXES

  probe init_start(NAMESPACE);
  probe init_complete(NAMESPACE);
  probe map_start(NAMESPACE);
  probe map_complete(NAMESPACE, void *link_map);
  probe reloc_start(NAMESPACE);
  probe reloc_complete(NAMESPACE, void *link_map);
  probe unmap_start(NAMESPACE);
  probe unmap_complete(NAMESPACE);
};
