/* CRuby 2.0 and later, configured with --enable-dtrace. */
#define PLACE const char *file, int line
#define METHOD const char *class, const char *method, PLACE

provider ruby {
  probe method__entry(METHOD);
  probe method__return(METHOD);
  probe cmethod__entry(METHOD);
  probe cmethod__return(METHOD);
  probe raise(const char *class, PLACE);

  probe require__entry(const char *path, PLACE);
  probe require__return(const char *path, PLACE);
  probe find__require__entry(const char *path, PLACE);
  probe find__require__return(const char *path, PLACE);
  probe load__entry(const char *path, PLACE);
  probe load__return(const char *path, PLACE);
  probe parse__begin(PLACE);
  probe parse__end(PLACE);

  probe object__create(const char *class, PLACE);
  probe array__create(long length, PLACE);
  probe hash__create(long length, PLACE);
  probe string__create(long length, PLACE);
  probe symbol__create(const char *symbol, PLACE);
  probe method__cache__clear(const char *class, PLACE);
};
