// What is kept for each thread, goroutine and process.
#pragma once

#include "tasks.h"
#include "workspace.h"

static struct thread no_thread;

static __always_inline struct thread* find_thread(__u64 owner, __u64 goroutine) {
  const struct strand key = {owner, goroutine};
  return bpf_map_lookup_elem(&threads, &key);
}

__noinline int add_thread(__u64 owner, __u64 goroutine, __u64 id) {
  const struct strand key = {owner, goroutine};
  bpf_map_update_elem(&threads, &key, &no_thread, BPF_NOEXIST);
  struct thread* thread = bpf_map_lookup_elem(&threads, &key);
  if (thread) __sync_val_compare_and_swap(&thread->id, 0, id);
  return 0;
}

// Tells the process from all others, and from what it ran before an exec; 0 if there is no room.
__noinline __u64 current_incarnation(void) {
  const struct thread* process = find_thread(current_process(), 0);
  if (process && process->id != 0) return process->id;
  add_thread(current_process(), 0, __sync_fetch_and_add(&state.incarnations, 1) + 1);
  process = find_thread(current_process(), 0);
  return process ? process->id : 0;
}

HIT_INLINE int hit_join_goroutine(struct hit* hit, uint64_t goroutine) {
  hit->on.goroutine = goroutine;
  return hit_uses(HIT_GOROUTINES) && current_incarnation() != 0;
}

static __always_inline __u32 owner_of(const struct hit* hit) {
  return hit->on.goroutine != 0 ? current_process() : current_thread();
}

static __always_inline struct hit_nest* nest_in(struct thread* thread, __u32 scope) {
  return &thread->nests[hit_at_most(scope, config.scope_limit - 1)];
}

HIT_INLINE struct hit_nest* hit_nest(struct hit* hit, uint32_t scope) {
  struct thread* thread = find_thread(owner_of(hit), hit->on.goroutine);
  if (!thread) {
    add_thread(owner_of(hit), hit->on.goroutine, hit->on.thread);
    thread = find_thread(owner_of(hit), hit->on.goroutine);
  }
  return thread ? nest_in(thread, scope) : NULL;
}

// So that the tracer hears of the thread's name, and of its end.
__noinline int introduce_thread(__u64 id) {
  if (!config.tells_of_threads && !config.tells_of_names) return 0;
  if (!find_thread(current_thread(), 0)) add_thread(current_thread(), 0, id);
  struct thread* thread = find_thread(current_thread(), 0);
  struct {
    struct hit_record header;
    __u64 name[HIT_NAME_SIZE / 8], process_name[HIT_NAME_SIZE / 8];
  } news = {{hit_pack(HIT_RECORD_THREAD_NAME, 0), sizeof news, id}};
  bpf_get_current_comm(news.name, sizeof news.name);
  if (!thread || (news.name[0] == thread->name[0] && news.name[1] == thread->name[1])) return 0;
  bpf_probe_read_kernel_str(news.process_name, sizeof news.process_name,
                            (const void*)MEMBER(word_at(CURRENT(task_group_leader)), task_comm));
  if (send(&events, &news, sizeof news)) __builtin_memcpy(thread->name, news.name, HIT_NAME_SIZE);
  return 0;
}
