/* CPython 3.6 and later, configured with --with-dtrace. */
provider python {
  probe function__entry(const char *file, const char *func, int line);
  probe function__return(const char *file, const char *func, int line);
  probe line(const char *file, const char *func, int line);
  probe gc__start(int generation);
  probe gc__done(long collected);
  probe import__find__load__start(const char *module);
  probe import__find__load__done(const char *module, bool found);
  probe audit(const char *event, void *args);
};
