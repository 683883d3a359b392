/* PHP 5.4 and later, configured with --enable-dtrace. */
#define REQUEST const char *file, const char *uri, const char *method
#define PLACE const char *file, int line
/* `scope` is "::" for a method. For a function, it and `class` are empty. */
#define FUNCTION const char *function, PLACE, const char *class, const char *scope

provider php {
  probe request__startup(REQUEST);
  probe request__shutdown(REQUEST);
  probe compile__file__entry(const char *opened_path, const char *file);
  probe compile__file__return(const char *opened_path, const char *file);
  probe execute__entry(PLACE);
  probe execute__return(PLACE);
  probe function__entry(FUNCTION);
  probe function__return(FUNCTION);
  probe exception__thrown(const char *class);
  /* PHP 8.2 passes no text here, but a zend_string, which has it at str(class_string + 24). */
  probe exception__caught(void *class_string);
  probe error(const char *message, PLACE);
};
