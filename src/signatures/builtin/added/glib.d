/* GLib, GObject and GIO, built with -Ddtrace. The types are those that the calls pass, which GLib's
 * own provider files do not always declare: a variant's `type_info` is no string. */
#define CALLBACK void *callback, void *data
#define VARIANT void *variant, void *type_info
#define COUNTED_VARIANT VARIANT, int references, int state

provider glib {
  probe mem__alloc(void *block, size_t size, bool zeroed, bool may_fail);
  probe mem__realloc(void *block, void *old_block, size_t size, bool may_fail);
  probe mem__free(void *block);
  probe slice__alloc(void *block, size_t size);
  probe slice__free(void *block, size_t size);
  probe rcbox__alloc(void *block, size_t size, bool atomic, bool zeroed);
  probe rcbox__acquire(void *block, bool atomic);
  probe rcbox__release(void *block, bool atomic);
  probe rcbox__free(void *block);
  probe quark__new(const char *string, unsigned quark);
  probe thread__spawned(void *function, void *data, const char *name);

  probe main__loop_new(void *loop, void *context);
  probe main__loop_quit(void *loop);
  probe main__source_attach(const char *name, void *source, void *context, unsigned id);
  probe main__source_destroy(const char *name, void *source, void *context);
  probe main__after_prepare(void *source, void *prepare, int timeout_ms);
  probe main__after_check(void *source, void *check, bool ready);
  probe main__before_dispatch(const char *name, void *source, void *dispatch, CALLBACK);
  probe main__after_dispatch(const char *name, void *source, void *dispatch, bool is_done);

  probe main__context_default(void *context);
  probe main__context_new(void *context);
  probe main__context_free(void *context);
  probe main__context_acquire(void *context, bool success);
  probe main__context_release(void *context);
  probe main__context_push_thread_default(void *context);
  probe main__context_pop_thread_default(void *context);
  probe main__context_before_prepare(void *context);
  probe main__context_after_prepare(void *context, int priority, int ready);
  probe main__context_before_query(void *context, int max_priority);
  probe main__context_after_query(void *context, long timeout, void *fds, int fd_count);
  probe main__context_before_check(void *context, int max_priority, void *fds, int fd_count);
  probe main__context_after_check(void *context, int ready);
  probe main__context_before_dispatch(void *context);
  probe main__context_after_dispatch(void *context);
  probe main__context_wakeup(void *context);
  probe main__context_wakeup_acknowledge(void *context);

  probe idle__add(void *source, void *context, unsigned id, int priority, CALLBACK);
  probe idle__dispatch(void *source, void *context, CALLBACK, bool again);
  probe timeout__add(void *source, void *context, unsigned id, int priority, unsigned interval,
                     CALLBACK);
  probe timeout__dispatch(void *source, void *context, CALLBACK, bool again);
  probe source__new(void *source, void *prepare, void *check, void *dispatch, void *finalize,
                    size_t size);
  probe source__set_callback(void *source, CALLBACK, void *notify);
  probe source__set_callback_indirect(void *source, void *data, void *ref, void *unref, void *get);
  probe source__set_ready_time(void *source, long ready_time);
  probe source__set_priority(void *source, void *context, int priority);
  probe source__set_name(void *source, const char *name);
  probe source__add_child_source(void *source, void *child);
  probe source__before_free(void *source, void *context, void *finalize);

  probe variant__type_info_new(void *type_info, const char *type);
  probe variant__type_info_free(void *type_info);
  probe variant__start_serialise(VARIANT);
  probe variant__end_serialise(VARIANT);
  probe variant__from_buffer(COUNTED_VARIANT);
  probe variant__from_children(COUNTED_VARIANT);
  probe variant__from_parent(COUNTED_VARIANT, void *parent);
  probe variant__ref(COUNTED_VARIANT);
  probe variant__unref(COUNTED_VARIANT);
  probe variant__ref_sink(COUNTED_VARIANT, bool floating);
  probe variant__take_ref(COUNTED_VARIANT, bool floating);
};

#define OBJECT void *object, unsigned long gtype
#define EMISSION unsigned signal, unsigned detail, OBJECT

provider gobject {
  probe type__new(const char *name, unsigned long parent_gtype, unsigned long gtype);
  probe object__new(OBJECT);
  probe object__ref(OBJECT, int old_references);
  probe object__unref(OBJECT, int old_references);
  probe object__dispose(OBJECT, bool last_unref);
  probe object__dispose__end(OBJECT, bool last_unref);
  probe object__finalize(OBJECT);
  probe object__finalize__end(OBJECT);
  probe signal__new(unsigned signal, const char *name, unsigned long gtype);
  probe signal__emit(EMISSION);
  probe signal__emit__end(EMISSION);
};

provider gio {
  probe task__new(void *task, void *object, void *cancellable, CALLBACK);
  probe task__set_task_data(void *task, void *data, void *destroy);
  probe task__set_priority(void *task, int priority);
  probe task__set_source_tag(void *task, void *tag);
  probe task__before_return(void *task, void *object, CALLBACK);
  probe task__propagate(void *task, bool failed);
  probe task__before_run_in_thread(void *task, void *function);
  probe task__after_run_in_thread(void *task, bool cancelled);
};
