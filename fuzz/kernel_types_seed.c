/* The kernel's structures, with only the members that the engine looks for. */
struct thread_struct {
  long tls_array, sp, fsbase;
};
struct task_struct {
  long pid, tgid, group_leader, thread_pid, signal, mm, self_exec_id, blocked;
  struct thread_struct thread;
} task;
struct signal_struct {
  long live, flags;
} signal_state;
struct mm_struct {
  struct {
    long exec_vm, start_stack;
  };
} memory;
struct upid {
  long nr, ns;
};
struct pid {
  long level;
  struct upid numbers[1];
} process_id;
struct ns_common {
  long inum;
};
struct pid_namespace {
  struct ns_common ns;
} pid_space;
