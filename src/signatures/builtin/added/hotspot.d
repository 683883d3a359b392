/* The JVM of OpenJDK 8 and later. Its names do not end in a NUL, and classes are spelt as in class
 * files: java/lang/String. */
#define CLASS const char *class, int class_len
#define METHOD CLASS, const char *method, int method_len, const char *signature, int signature_len
#define INITIALIZED CLASS, void *loader, int thread_type
#define MONITOR long thread_id, void *monitor, CLASS
#define THREAD const char *name, int name_len, long thread_id, long native_id, bool daemon
#define OPERATION const char *operation, int operation_len, int mode
#define POOL const char *manager, int manager_len, const char *pool, int pool_len, \
             long initial, size_t used, size_t committed, long max

provider hotspot {
  probe class__loaded(CLASS, void *loader, bool shared);
  probe class__unloaded(CLASS, void *loader, bool shared);
  probe class__initialization__required(INITIALIZED);
  probe class__initialization__recursive(INITIALIZED, bool waited);
  probe class__initialization__concurrent(INITIALIZED, bool waited);
  probe class__initialization__erroneous(INITIALIZED, bool waited);
  probe class__initialization__super__failed(INITIALIZED, bool waited);
  probe class__initialization__clinit(INITIALIZED, bool waited);
  probe class__initialization__error(INITIALIZED, bool waited);
  probe class__initialization__end(INITIALIZED, bool waited);

  probe gc__begin(bool full);
  probe mem__pool__gc__begin(POOL);
  probe mem__pool__gc__end(POOL);
  probe vmops__request(OPERATION);
  probe vmops__begin(OPERATION);
  probe vmops__end(OPERATION);

  probe thread__start(THREAD);
  probe thread__stop(THREAD);
  probe thread__sleep__begin(long timeout);
  probe thread__sleep__end(bool interrupted);
  probe thread__park__begin(void *parker, bool absolute, long time);
  probe thread__park__end(void *parker);
  probe thread__unpark(void *parker);

  probe method__compile__begin(const char *compiler, int compiler_len, METHOD);
  probe method__compile__end(const char *compiler, int compiler_len, METHOD, bool success);
  probe compiled__method__load(METHOD, void *code, int code_size);
  probe compiled__method__unload(METHOD);

  probe monitor__contended__enter(MONITOR);
  probe monitor__contended__entered(MONITOR);
  probe monitor__contended__exit(MONITOR);
  probe monitor__wait(MONITOR, long timeout_ms);
  probe monitor__waited(MONITOR);
  probe monitor__notify(MONITOR);
  probe monitor__notifyAll(MONITOR);

  probe method__entry(long thread_id, METHOD);
  probe method__return(long thread_id, METHOD);
  probe object__alloc(long thread_id, CLASS, long size);
};
